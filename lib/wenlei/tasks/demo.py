"""`wenlei demo`: train, evaluate and predict on the sample that ships with the package."""

from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from wenlei.errors import InputError
from wenlei.progress import logger
from wenlei.runner.request import Request
from wenlei.runner.run import Run
from wenlei.settings import EngineSettings
from wenlei.spark.java import has_java
from wenlei.tasks import evaluate, predict, train

_TEXTS = (
    "客队在最后一分钟投进三分球，逆转晋级季后赛",
    "央行宣布下调存款利率，债券基金净值普遍上涨",
    "医生提醒：睡眠不足会让血压升高",
)
_HELD_OUT_EVERY = 5


def perform(run: Run) -> dict[str, Any]:
    folder = Path(run.request.output or "wenlei-demo")
    logger.info(
        "The sample is 180 short model-written articles. It shows the commands; it is no benchmark."
    )
    training, testing = _write_sample(folder)
    engine = run.request.settings(EngineSettings).engine
    if engine == "auto":  # The demo also shows that Spark works here.
        engine = "spark" if has_java() else "embedded"
    if engine == "spark":  # One session serves all steps.
        run.engines.spark()
    model = Request("", model=str(folder / "model"), values={"engine": engine})
    steps = (
        (train, replace(model, inputs=(training,))),
        (evaluate, replace(model, inputs=(testing,), output=str(folder / "evaluation"))),
        (predict, replace(model, inputs=(testing,), output=str(folder / "predictions"))),
        (predict, replace(model, texts=_TEXTS)),
    )
    records = []
    for task, request in steps:
        with Run(replace(request, command=task.__name__.rpartition(".")[2])) as step:
            records.append(task.perform(step))
    run.facts.rows = records[0]["rows"]
    results = {"output": str(folder), "metrics": records[1]["metrics"], "steps": records}
    return run.record(engine=engine, **results)


def _write_sample(folder: Path) -> tuple[str, str]:
    parts = sorted(files("wenlei").joinpath("sample").iterdir(), key=lambda part: part.name)
    lines = [line for part in parts for line in part.read_bytes().splitlines(keepends=True)]
    contents = {
        folder / "train.jsonl": [x for at, x in enumerate(lines) if at % _HELD_OUT_EVERY],
        folder / "test.jsonl": lines[::_HELD_OUT_EVERY],
    }
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir()) and not _is_ours(contents)):
        raise InputError(f"--output {folder} holds other files. Name a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, rows in contents.items():
        path.write_bytes(b"".join(rows))
    training, testing = map(str, contents)
    return training, testing


def _is_ours(contents: dict[Path, list[bytes]]) -> bool:
    return all(p.is_file() and p.read_bytes() == b"".join(rows) for p, rows in contents.items())
