"""The tables and figures of each target, and which of them the report shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from contrashift.report.catalogue import SCORE_TABLES
from planning.completion import completion_tables, shifted_datasets
from planning.freshness import ROOT
from planning.plan import Plan
from reproduction.catalogue import FURTHER_TABLES, VARIANT_TABLES, Contents
from reproduction.report.figures import figure_names


@dataclass(frozen=True)
class Target:
    tables: list[str]
    pngs: list[str]
    # The studies' own tables that `tables` are stacked from.
    parts: list[str]
    drawn_from: list[str]

    @property
    def pdfs(self) -> list[str]:
        return [png.removesuffix(".png") + ".pdf" for png in self.pngs]

    @property
    def files(self) -> list[str]:
        return self.tables + self.pngs


class Outputs:
    def __init__(self, plan: Plan) -> None:
        self._plan, config, experiments = plan, plan.config, plan.experiments
        section = config["completion"]
        studies = [(s.dataset, s.model, name) for s in experiments for name in s.design.variants]
        self._contents = Contents(studies, section["datasets"], shifted_datasets(section))

        names = [*SCORE_TABLES, "tuning", "skipped", "grid", "sharing", "replicates"]
        if any("further_nudges" in study.options for study in experiments):
            names.append("mlp_sensitivity")
        self.contra = self._target(plan.study_tables(experiments, names))
        tuned = [study for study in experiments if study.family.tuned_on_validation]
        grids = sorted({f"{plan.grid_folder(study)}/mlp_selection.csv" for study in tuned})
        asking = [study for study in experiments if study.asks_further]
        parts = plan.study_tables(asking or experiments, FURTHER_TABLES) + grids
        self.further = self._target(parts, beside=self.contra.tables)
        self.sensitivity = self._target(
            plan.study_tables(plan.variants, VARIANT_TABLES), "sensitivity_"
        )
        self.completion = self._drawn(completion_tables(section, f"{plan.folder}/tables"))

        # Once made they are kept up to date, since stale ones would stand beside the verdicts.
        self.with_further = bool(asking) or _all_exist(self.further.tables)
        if self.with_further:
            self.contra.drawn_from.extend(self.further.tables)
        kinds = {
            "pooled": "pooled.csv",
            "wide": "leaderboard.csv",
            "pairs": "pairs.csv",
            "text": "leaderboard.txt",
            "latex": "leaderboard.tex",
        }
        self.leaderboard = {key: f"{plan.folder}/tables/{name}" for key, name in kinds.items()}
        self.leaderboard_files = list(self.leaderboard.values()) if experiments else []
        with_variants = config["sensitivity"]["in_every_run"] or _all_exist(
            self.sensitivity.tables[:1]
        )
        reported = [self.contra, self.completion]
        reported += [self.further] if self.with_further else []
        reported += [self.sensitivity] if with_variants else []
        self.reported_tables = [table for target in reported for table in target.tables]
        self.reported_figures = [png for target in reported for png in target.pngs]
        studied = experiments + plan.variants if with_variants else experiments
        self.datasets = sorted({*section["datasets"], *(s.dataset for s in studied)})

        self.earlier_tables = _existing(Path(plan.folder, "tables/benchmarks.csv"))
        compared = ("explanations", "protocol", "completion", "claims", "runs")
        self.published_tables = _existing(
            *(ROOT / f"results/published/tables/{n}.csv" for n in compared)
        )

    def _target(self, parts: list[str], prefix: str = "", beside: Sequence[str] = ()) -> Target:
        tables = [f"{self._plan.folder}/tables/{prefix}{Path(part).name}" for part in parts]
        return self._drawn(list(dict.fromkeys(tables)), parts, beside)

    def _drawn(
        self, tables: list[str], parts: Sequence[str] = (), beside: Sequence[str] = ()
    ) -> Target:
        names = figure_names([Path(table).stem for table in tables], self._contents)
        pngs = [f"{self._plan.folder}/figures/{name}.png" for name in names]
        return Target(tables, pngs, list(parts), [*beside, *tables])


def _existing(*paths: Path) -> list[str]:
    return [str(path) for path in paths if path.is_file()]


def _all_exist(paths: Sequence[str]) -> bool:
    return bool(paths) and all(Path(path).is_file() for path in paths)
