"""From the cells' outcomes to ranked tables. Only rows on the same ground share a table."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from itertools import combinations
from pathlib import Path
from statistics import fmean, median

from absazoo.evaluation.marks import Indices, Marks, originals_of, units_of
from absazoo.evaluation.metrics import headline
from absazoo.evaluation.significance import LEVEL, Resampled, Uncertain, holm
from absazoo.evaluation.slices import slices
from absazoo.experiments.compare.lineup import Contender
from absazoo.experiments.evaluate import Examined
from absazoo.experiments.record import RunRecord
from absazoo.reports.comparison.results import Estimate, Pair, Row, Run, Table, Verdict
from absazoo.storage import content_key

Slices = dict[str, dict[str, list[int]]]


def tables_of(contenders: Sequence[Contender]) -> list[Table]:
    grounds: dict[str, list[Contender]] = {}
    for contender in contenders:
        grounds.setdefault(contender.ground, []).append(contender)
    tables = [
        _table(rivals, tested_on)
        for rivals in grounds.values()
        for tested_on in (None, *rivals[0].first.test_on)
    ]
    titles = Counter(table.title for table in tables)
    for table in tables:
        if titles[table.title] > 1:
            table.title += ", data " + "-".join(it[:4] for it in table.checksums.values())
    return tables


def _table(rivals: Sequence[Contender], tested_on: str | None) -> Table:
    cell, settings = rivals[0].first, rivals[0].settings
    table = Table(
        title=_title(rivals[0], tested_on),
        dataset=tested_on or cell.dataset,
        trained_on=cell.dataset,
        task=settings["task"],
        protocol=settings["protocol"],
        split="test" if tested_on else cell.split,
        checksums=cell.checksums,
    )
    units: Indices | None = None
    resampled: dict[str, dict[str, Resampled]] = {}
    for rival in rivals:
        table.rows.append(row := _row(rival, tested_on))
        if not (seeds := _examined(rival, tested_on)):
            continue
        some = next(iter(seeds.values()))
        if units is None:  # the labels are the same for every run here
            units, cuts = units_of(some.predictions), slices(some.predictions)
            _describe_labels(table, some, units, cuts)
        marks = Marks.of([it.predictions for it in seeds.values()], table.classes)
        scores = {"accuracy": marks.accuracy(units), "macro_f1": marks.macro_f1(units)}
        if "aspect_robustness" in some.scores:
            scores["aspect_robustness"] = marks.aspect_robustness(units, originals_of(table.labels))
        resampled[row.name] = scores
        row.estimates = {metric: Estimate.of(it) for metric, it in scores.items()}
        _break_down(row, marks, table.classes, cuts)
    table.rows.sort(key=lambda row: -row.estimates["accuracy"].mean if row.runs else 1)
    table.pairs = _pairs({row.name: resampled[row.name] for row in table.rows if row.runs})
    return table


def _title(contender: Contender, tested_on: str | None) -> str:
    settings, cell = contender.settings, contender.first
    data = " to ".join(Path(it).name for it in dict.fromkeys([cell.dataset, tested_on]) if it)
    parts = [data, f"{settings['task']} task", f"{settings['protocol']} protocol"]
    if "limit" in settings:
        parts.append(f"at most {settings['limit']} training sentences")
    return ", ".join(
        [*parts, "test split" if tested_on or cell.split == "test" else "validation split"]
    )


def _examined(contender: Contender, tested_on: str | None) -> dict[int, Examined]:
    found = {
        seed: outcome.elsewhere.get(tested_on) if tested_on else outcome.own
        for seed, outcome in contender.outcomes.items()
    }
    return {seed: examined for seed, examined in found.items() if examined}


def _describe_labels(table: Table, examined: Examined, units: Indices, cuts: Slices) -> None:
    labels, classes = examined.predictions, examined.scores["classes"]
    table.labels, table.classes = labels, list(classes)
    table.n, table.sentences = len(labels), len({label.sentence for label in labels})
    table.labels_checksum = content_key([[it.text, it.aspect, it.span, it.label] for it in labels])
    table.units, table.unit_of = int(units.max()) + 1, units.tolist()
    table.unanswerable = examined.scores["unanswerable"]
    table.trained_on_removed = examined.scores.get("trained_on_removed")
    table.slice_sizes = {"class": {name: scores["n"] for name, scores in classes.items()}}
    for cut, parts in cuts.items():
        table.slice_sizes[cut] = {name: len(part) for name, part in parts.items()}


def _row(contender: Contender, tested_on: str | None) -> Row:
    examined, outcomes = _examined(contender, tested_on), contender.outcomes
    records = {seed: record for seed in examined if (record := outcomes[seed].record)}
    row = Row(
        name=contender.name,
        model=contender.first.model,
        encoder=contender.settings["encoder"],
        adapted=contender.adapted,
        settings=contender.settings,
        tuned=contender.tuned,
        published=None if tested_on else contender.published,
        runs=[
            _run(it, contender.cells[seed].folder, examined[seed]) for seed, it in records.items()
        ],
        failed={
            seed: it.refused.get(tested_on or "", str(it.error))
            for seed, it in outcomes.items()
            if seed not in examined
        },
    )
    if records:
        runs = list(records.values())
        row.parameters = runs[0].parameters
        row.train_sentences_per_second = median(it.train_sentences_per_second for it in runs)
        row.predict_sentences_per_second = median(it.predict_sentences_per_second for it in runs)
        row.other_scores = _means(headline(it.scores) for it in examined.values())
    if not tested_on:
        for run in row.runs:
            if probed := outcomes[run.seed].faithfulness:
                run.faithfulness = asdict(probed)
        row.faithfulness = _means(run.faithfulness for run in row.runs)
    return row


def _run(record: RunRecord, folder: Path, examined: Examined) -> Run:
    return Run(
        **record.model_dump(include=set(Run.model_fields)),
        run_dir=str(folder),
        scores=headline(examined.scores),
        losses=[epoch.loss for epoch in record.history],
        val_accuracies=[epoch.val["accuracy"] for epoch in record.history],
    )


def _means(seeds: Iterable[Mapping[str, float]]) -> dict[str, float]:
    values: dict[str, list[float]] = {}
    for seed in seeds:
        for name, value in seed.items():
            values.setdefault(name, []).append(value)
    return {name: fmean(found) for name, found in values.items()}


def _break_down(row: Row, marks: Marks, classes: Sequence[str], cuts: Slices) -> None:
    row.confusion, row.votes, right = marks.confusion(), marks.votes(), marks.right
    for run, answers in zip(row.runs, right, strict=True):
        run.right = "".join(map(str, answers.astype(int)))
    row.slices = {"class": dict(zip(classes, marks.class_f1(), strict=True))}
    for cut, parts in cuts.items():
        row.slices[cut] = {name: float(right[:, part].mean()) for name, part in parts.items()}


def _pairs(ranked: dict[str, dict[str, Resampled]]) -> list[Pair]:
    """Every pair on every metric. Holm's correction is over the pairs of one metric."""
    pairs, names = [], list(combinations(ranked, 2))
    for metric in next(iter(ranked.values()), {}):
        gaps = [Uncertain(ranked[a][metric], ranked[b][metric]) for a, b in names]
        p_values = [gap.p_value() for gap in gaps]
        corrected = holm(p_values)
        of_runs = holm([gap.of_these_runs().p_value() for gap in gaps])
        for index, ((a, b), gap) in enumerate(zip(names, gaps, strict=True)):
            has_seeds = all(len(ranked[name][metric].scores) > 1 for name in (a, b))
            verdict: Verdict = "needs more seeds" if of_runs[index] < LEVEL else "within noise"
            if has_seeds and corrected[index] < LEVEL:
                verdict = "better" if gap.mean > 0 else "worse"
            pairs.append(
                Pair(
                    model=a,
                    other=b,
                    metric=metric,
                    difference=gap.mean,
                    low=max(gap.mean - gap.margin(), -1),
                    high=min(gap.mean + gap.margin(), 1),
                    p=p_values[index],
                    p_holm=corrected[index],
                    verdict=verdict,
                )
            )
    return pairs
