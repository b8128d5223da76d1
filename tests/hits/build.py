"""Rebuild these files: real output of blastp and phmmer, on simulated protein families."""

import random
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
ACIDS = "ACDEFGHIKLMNPQRSTVWY"
rng = random.Random(7)


def mutated(sequence, share):
    return "".join(rng.choice(ACIDS) if rng.random() < share else acid for acid in sequence)


sequences, classes = {}, {}
for fold in ("a.1", "a.12", "b.1"):
    ancestor = mutated("A" * 90, 1)
    for superfamily in (1, 2):
        parent = mutated(ancestor, 0.55)
        for family in (1, 2):
            founder = mutated(parent, 0.4)
            for member in range(2):
                name = f"sim{len(sequences):02}"
                # A repeated domain gives several alignments of one pair.
                sequences[name] = mutated(founder * (1 + (member and family == 2)), 0.2)
                classes[name] = f"{fold}.{superfamily}.{family}"
queries = {name: sequences[name] for name in list(sequences)[::5]}
del classes["sim01"]  # a target that the classification lacks
queries["lonely"], classes["lonely"] = "W" * 4, "b.1.2.2"  # a query with no hit

with tempfile.TemporaryDirectory() as folder:
    for file, records in (("db.fa", sequences), ("queries.fa", queries)):
        Path(folder, file).write_text("".join(f">{name}\n{s}\n" for name, s in records.items()))
    blast = "blastp -query queries.fa -db db.fa -evalue 0.5 -outfmt"
    for command in (
        "makeblastdb -in db.fa -dbtype prot",
        f"{blast} 6 -out blastp6.tsv",
        f"{blast} 7 -out blastp7.tsv",
        "phmmer --max -E 0.5 --tblout phmmer.tbl queries.fa db.fa",
    ):
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    for file in ("blastp6.tsv", "blastp7.tsv", "phmmer.tbl"):
        lines = Path(folder, file).read_text().splitlines(keepends=True)
        kept = (line for line in lines if not line.startswith(("# Current dir", "# Date")))
        (HERE / file).write_text("".join(kept))
(HERE / "classes.txt").write_text("".join(f"{name}\t{code}\n" for name, code in classes.items()))
