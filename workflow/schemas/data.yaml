data_folder: { type: [string, "null"] }
datasets: { type: object }
