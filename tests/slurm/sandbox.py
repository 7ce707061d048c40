"""A private SLURM of one node, run by an ordinary user and reachable on loopback only."""

import getpass
import ipaddress
import os
import shlex
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import psutil

from tests.workflow.runs import wait_until

PARTITION = "sandbox"


@dataclass(frozen=True)
class Cluster:
    environment: dict
    daemons: list

    def ask(self, *command):
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        return done.stdout.strip()

    def jobs(self, folder):
        """Every job, ended or not, that was sent from `folder`."""
        fields = ("id", "state", "comment", "cpus", "memory", "time", "folder")
        listing = self.ask("squeue", "--noheader", "--states=all", "--format=%i|%T|%k|%C|%m|%l|%Z")
        jobs = (dict(zip(fields, line.split("|"), strict=True)) for line in listing.splitlines())
        return [job for job in jobs if job["folder"] == str(folder)]

    def addresses(self):
        sockets = (s for each in self.daemons for s in psutil.Process(each.pid).net_connections())
        return {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}


@contextmanager
def running_cluster(folder):
    _refuse_unsafe_host()
    environment = _configure(folder)
    with ExitStack() as stack:
        daemons = [
            stack.enter_context(_daemon(command, folder, environment))
            for command in (["slurmctld", "-D"], ["slurmd", "-D", "-N", "node"])
        ]
        cluster = Cluster(environment, daemons)
        wait_until(lambda: _is_ready(cluster, folder), "the node to come up")
        try:
            yield cluster
        finally:
            cluster.ask("scancel", f"--partition={PARTITION}")
            wait_until(lambda: not cluster.ask("squeue", "--noheader"), "the jobs to end")


def _refuse_unsafe_host():
    if os.geteuid() == 0:
        raise RuntimeError("root's slurmd would alter control groups: as root, run .ci/slurm")
    # SLURM listens on the address of the host's name, and this cluster asks for no password.
    name = socket.gethostname()
    if not ipaddress.ip_address(socket.gethostbyname(name)).is_loopback:
        raise RuntimeError(f"{name} is not a loopback address here: run .ci/slurm as root")


def _configure(folder):
    user, (controller_port, node_port) = getpass.getuser(), _free_ports(2)
    settings = {
        "ClusterName": "contrashift",
        "SlurmctldHost": f"{socket.gethostname().partition('.')[0]}(127.0.0.1)",
        "SlurmctldPort": controller_port,
        "SlurmdPort": node_port,
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        # Nothing that needs root, munge or a database.
        "SlurmUser": user,
        "SlurmdUser": user,
        "AuthType": "auth/none",
        "CredType": "cred/none",
        "ProctrackType": "proctrack/linuxproc",
        "TaskPlugin": "task/none",
        "MpiDefault": "none",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_Core_Memory",
        "SchedulerParameters": "batch_sched_delay=0",
        "SlurmdParameters": "config_overrides",
        # Without a database, only the queue remembers how a job ended.
        "MinJobAge": 7200,
        "StateSaveLocation": folder,
        "SlurmdSpoolDir": folder,
        "SlurmctldPidFile": folder / "slurmctld.pid",
        "SlurmdPidFile": folder / "slurmd.pid",
        "NodeName": f"node NodeAddr=127.0.0.1 CPUs={max(2, os.cpu_count())} RealMemory=32000",
        "PartitionName": f"{PARTITION} Nodes=node Default=YES State=UP",
    }
    path = folder / "slurm.conf"
    path.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    # Within a job, Snakemake's plugin unsets SLURM_CONF and then calls srun.
    srun = folder / "srun"
    words = shlex.join(["env", f"SLURM_CONF={path}", _program("srun")])
    srun.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
    srun.chmod(0o755)
    others = {key: value for key, value in os.environ.items() if not key.startswith("SLURM_")}
    return others | {"SLURM_CONF": str(path), "PATH": f"{folder}:{os.environ['PATH']}"}


def _free_ports(count):
    with ExitStack() as stack:
        taken = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in taken]


def _program(name):
    if path := shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin"):
        return path
    raise RuntimeError(f"{name} is missing: install slurmctld, slurmd and slurm-client")


@contextmanager
def _daemon(command, folder, environment):
    name, *flags = command
    with (folder / f"{name}.log").open("w") as log:
        process = subprocess.Popen(
            [_program(name), *flags], env=environment, cwd=folder, stdout=log, stderr=log
        )
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def _is_ready(cluster, folder):
    if any(daemon.poll() is not None for daemon in cluster.daemons):
        raise RuntimeError("".join(log.read_text() for log in folder.glob("*.log")))
    return cluster.ask("sinfo", "--noheader", "--format=%t") == "idle"
