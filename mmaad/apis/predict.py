"""Classify every point of some scans."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import mmaad
from mmaad.console import counted, progress, say
from mmaad.errors import InputError
from mmaad.io.atomic import check_outputs
from mmaad.io.files import PathLike, Paths, ScanFile, Words, find_scans
from mmaad.io.formats.base import class_counts, has_class
from mmaad.io.outputs import claim_output, finish_output, is_finished, is_replaceable, own_outputs, pictured_rows
from mmaad.io.scan import missing_channel
from mmaad.io.writing import Output

if TYPE_CHECKING:
    from mmaad.apis.model import Model


def _own_share(outputs: list[Output]) -> list[Output]:
    """Under torchrun or srun, this rank's files: the largest first, each to the rank with the fewest points."""
    for rank, ranks in (("RANK", "WORLD_SIZE"), ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")):
        if rank in os.environ and int(os.environ.get(ranks, 1)) > 1:
            loads, own = [0] * int(os.environ[ranks]), []
            for output in sorted(outputs, key=lambda output: -output.source.header.count):
                lightest = loads.index(min(loads))
                loads[lightest] += output.source.header.count
                own += [output] if lightest == int(os.environ[rank]) else []
            say(f"Rank {os.environ[rank]} of {len(loads)} takes {len(own)} of {counted(len(outputs), 'scan')}.")
            return own
    return outputs


def _check_targets(outputs: Sequence[Output], confidence: bool) -> None:
    targets = [output.path for output in outputs]
    check_outputs(targets, [part for output in outputs for part in output.source.inputs])
    beside = [
        t.with_suffix(".confidence") for t in targets if confidence and t.suffix == ".label" and not own_outputs([t])
    ]
    if foreign := [target for target in [*targets, *beside] if not is_replaceable(target)]:
        raise InputError(
            f"{foreign[0]}: exists, and mmaad did not write it as it is; move it, or choose another folder"
        )
    if shared := [target for target, uses in Counter(targets).items() if uses > 1]:
        raise InputError(f"{shared[0]}: two scans would both be written there; predict them into different folders")


def _predict_one(
    model: "Model",
    output: Output,
    neighbours: Sequence[ScanFile],
    anchors: Sequence[int],
    confidence: bool,
    advance: Callable[[int], None],
) -> Counter[int] | None:
    """The existing classes that were replaced, with their counts; or None if the output was there already."""
    from mmaad.datasets.tiling import borrow_border, outline_of

    file = output.source
    inputs = [
        (path.resolve(), path.stat().st_size, path.stat().st_mtime_ns)
        for f in (file, *neighbours)
        for path in f.inputs
        if path.exists()
    ]
    recipe = (
        mmaad.__version__,
        model.digest,
        model.tile_points,
        inputs,
        file.given_columns,
        file.keep,
        output.field,
        anchors,
        confidence,
    )
    origin = hashlib.sha256(repr(recipe).encode()).hexdigest()
    if is_finished(output.path, origin):
        advance(file.header.count)
        return None
    codes = np.zeros(file.header.count, np.uint16)
    sureness = np.zeros(len(codes), np.float32) if confidence else None
    entropy = np.zeros(len(pictured_rows(len(codes))), np.uint8)
    border = borrow_border(file, neighbours, model.margin)
    model.classify(
        file.scan_chunks(),
        outline_of(file),
        codes,
        sureness,
        entropy=entropy,
        source=str(file.path),
        border=border,
        anchors=anchors,
        advance=advance,
    )
    existing = file.existing_classes()
    kept = has_class(existing, file.keep)
    np.copyto(codes, existing, where=kept)
    if sureness is not None:
        sureness[kept] = 1
    claim_output(output.path)
    output.write(codes, sureness)
    finish_output(output.path, origin, entropy)
    return Counter(
        {code: n for code, n in class_counts(existing).items() if code and code not in file.keep and not output.field}
    )


def predict(
    model: "PathLike | Model",
    scans: Paths,
    output: PathLike,
    *,
    format: str | None = None,
    field: str | None = None,
    confidence: bool = False,
    anchors: PathLike | None = None,
    columns: Words = None,
    keep: Words = None,
) -> list[Path]:
    """Write a classified copy of each scan into the folder `output`, and return the copies' paths.

    Only the class changes. mmaad's own earlier predictions there are replaced, or skipped if nothing that they
    depend on has changed; any other file is left alone. Bad scans do not stop the others: they are raised
    together at the end.

    Args:
        format: the suffix of another format to write, such as "laz".
        field: write the class to a new field of this name, and leave the existing classes.
        confidence: add a field with the model's probability for each point's class.
        anchors: a click file whose positions serve a model with LabelAttention; without it, random ones do.
        columns, keep: as for every verb; see `mmaad.inspect`.
    """
    errors: list[InputError] = []
    files = find_scans(scans, columns, keep, errors.append)
    outputs = [Output(file, Path(output), format, field) for file in files]
    _check_targets(outputs, confidence)
    outputs, done = _own_share(outputs), []
    if outputs:
        from mmaad.apis.model import Model, load
        from mmaad.datasets.scenes import read_clicks
        from mmaad.datasets.tiling import neighbours_of
        from mmaad.ops.threads import two_at_a_time

        loaded = model if isinstance(model, Model) else load(model)
        for planned in list(outputs):
            planned.check(max(loaded.classes))
            if lacking := [name for name in loaded.channels if name not in planned.source.channels]:
                errors.append(missing_channel(planned.source.path, f"has no {lacking[0]}"))
                outputs.remove(planned)
        anchored, replaced, skipped = read_clicks(files, anchors), Counter[int](), 0
        for error in errors if outputs else ():
            say(f"Skipping {error}")

        def attempt(planned: Output) -> Counter[int] | InputError | None:
            file = planned.source
            rows, neighbours = (
                [row for _, row in anchored.get(file.name, [])],
                neighbours_of(file, files, loaded.margin),
            )
            try:
                return _predict_one(loaded, planned, neighbours, rows, confidence, advance)
            except InputError as error:
                if len(outputs) > 1:
                    say(f"Skipping {error}")
                return error

        small = [planned for planned in outputs if planned.source.header.count <= loaded.tile_points]
        with progress("Predicting", sum(planned.source.header.count for planned in outputs)) as advance:
            results = dict(zip(small, two_at_a_time(attempt, small)))  # a larger file's tiles go two at a time
            for planned in outputs:
                if isinstance(result := results[planned] if planned in results else attempt(planned), InputError):
                    errors.append(result)
                else:
                    done.append(planned)
                    replaced, skipped = replaced + (result or Counter()), skipped + (result is None)
        _report(done, replaced, skipped, output)
    if errors[1:] or (errors and done):
        raise InputError(f"{counted(len(errors), 'scan')} could not be classified:\n" + "\n".join(map(str, errors)))
    if errors:
        raise errors[0]
    return [planned.path for planned in done]


def _report(done: Sequence[Output], replaced: Counter[int], skipped: int, folder: PathLike) -> None:
    if renamed := [
        o for o in done if not o.format and o.path.suffix.lower() == ".laz" and o.path.name != o.source.path.name
    ]:
        say(f"E57 and COPC cannot take classes in place, so they became plain LAZ, as in {renamed[0].path.name}.")
    if replaced:
        listed = ", ".join(f"{code}: {count:,}" for code, count in sorted(replaced.items()))
        say(f"Existing classes replaced in the copies (--keep preserves any): {listed}")
    if done:
        points, again = sum(o.source.header.count for o in done), f" ({skipped:,} already there)" if skipped else ""
        say(f"Classified {counted(points, 'point')} of {counted(len(done), 'scan')} into {folder}{again}")
