"""A sitting at the page: the answers, and the background work that keeps ahead of them."""

import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mmaad.errors import InputError
from mmaad.io.files import ScanFile
from mmaad.labeller.answers import Answer, Answers, Point, locate
from mmaad.labeller.learner import Lesson, ask, learn, predict_around
from mmaad.labeller.surroundings import Surroundings, gather
from mmaad.labeller.worker import Worker

ROUND = 50
_LOW = 20  # open rows at which the next round starts
_AHEAD, _HELD = 70, 150  # surroundings that are made before they are asked for, and that stay on disk
_PAUSE, _NEWS = 2.0, 10  # the forest is renewed after a pause of so many seconds, or after so many answers


class Session:
    def __init__(self, files: Sequence[ScanFile], path: Path, classes: Sequence[str], seed: int) -> None:
        self.files, self.seed, self.answers = files, seed, Answers(files, path)
        self.answers.located.update(locate(files, self.answers.clicks(), path))
        self.answers.add_classes(classes)
        self._viewer, self._learner = Worker(niceness=5), Worker(niceness=15)
        self._changed, self._closed = threading.Condition(), False
        self._views: dict[Point, Path | InputError] = {}  # the least recently used first
        self._urgent: list[Point] = []
        self._lesson: Lesson | None = None
        self._lessons, self._taught, self._last_answer = 0, set[tuple[Point, Answer]](), 0.0
        self._asking, self._refused_at = False, -1
        self._problems: dict[str, str] = {}
        for step in (self._look_ahead, self._teach):
            threading.Thread(target=self._repeat, args=[step], daemon=True).start()

    def close(self) -> None:
        self._closed = True
        self._viewer.close()
        self._learner.close()

    def _repeat(self, step: Callable[[], bool]) -> None:
        """`step` says whether it did anything."""
        while not self._closed:
            try:
                worked = step()
                self._problems.pop(step.__name__, None)
            except (InputError, OSError) as error:
                worked, self._problems[step.__name__] = False, str(error)
            with self._changed:
                self._changed.notify_all() if worked else self._changed.wait(0.5)

    def _look_ahead(self) -> bool:
        if not self._urgent and (new := self.answers.unlocated()):
            self.answers.located.update(self._viewer(locate, self.files, new, self.answers.path))
        coming = [point for point, (_, answer) in self.answers.points().items() if answer == ""][:_AHEAD]
        with self._changed:
            self._urgent = [point for point in self._urgent if point not in self._views]
            wanted = [point for point in dict.fromkeys([*self._urgent, *coming]) if point not in self._views]
            if not wanted:
                return False
            hurry = bool(self._urgent) and self.files[wanted[0][0]].header.count < 1_000_000  # a pass costs little
        batch = [point for point in wanted if point[0] == wanted[0][0]][: 3 if hurry else _AHEAD]
        made: Sequence[Path | InputError]
        try:
            made = self._viewer(gather, self.files, batch[0][0], [row for _, row in batch])
        except InputError as error:
            made = [error] * len(batch)
        with self._changed:
            self._views.update(zip(batch, made))
            for point in [point for point in self._views if point not in coming][: -(_HELD - _AHEAD)]:
                if isinstance(path := self._views.pop(point), Path):
                    path.unlink(missing_ok=True)
        return True

    def _teach(self) -> bool:
        points = self.answers.points()
        left = sum(answer == "" for _, answer in points.values()) + len(self.answers.unlocated())
        free = sum(file.header.count for file in self.files) - len(points)
        if left <= _LOW and free and self._refused_at != len(points):
            self._asking = True
            try:
                self._learner(ask, self.files, self.answers.path, min(ROUND, free), self.seed)
                self._problems.pop("round", None)
            except InputError as error:
                self._refused_at, self._problems["round"] = len(points), f"No further round: {error}"
            finally:
                self._asking = False
            return True
        labels = {(point, answer) for point, (_, answer) in points.items() if isinstance(answer, int)}
        news = len(labels ^ self._taught)
        if news >= _NEWS or (news and time.monotonic() > self._last_answer + _PAUSE):
            self._taught = set(labels)
            try:
                self._lesson = self._learner(learn, self.files, self.answers.path) if labels else None
                self._lessons += 1
                self._problems.pop("lesson", None)
            except InputError as error:
                self._problems["lesson"] = f"No estimate: {error}"
            return True
        return False

    def _view(self, point: Point) -> Path:
        if not (0 <= point[0] < len(self.files) and 0 <= point[1] < self.files[point[0]].header.count):
            raise InputError("there is no such point")
        with self._changed:
            if point not in self._views:
                self._urgent.insert(0, point)
                self._changed.notify_all()
                self._changed.wait_for(lambda: point in self._views)
            if isinstance(path := self._views.pop(point), InputError):
                raise path
            self._views[point] = path
        return path

    def surroundings(self, point: Point) -> bytes:
        return Surroundings.load(self._view(point)).for_page()

    def prediction(self, point: Point) -> bytes:
        """For the points of `surroundings`. Empty while there is nothing to predict with."""
        return self._viewer(predict_around, self._lesson, self._view(point)) if self._lesson else b""

    def state(self) -> dict[str, Any]:
        return {
            **self.answers.state(),
            "asking": self._asking or bool(self.answers.unlocated()),
            "lesson": self._lessons if self._lesson else 0,
            "estimate": self._lesson and self._lesson.estimate,
            "problems": list(dict.fromkeys(self._problems.copy().values())),
        }

    def answer(self, point: Point, was: Answer, answer: Answer, seen_from: Point | None = None) -> None:
        """On disk when this returns. A point without a row is looked up in the surroundings of `seen_from`."""
        xyz = None
        if was is None:
            seen = Surroundings.load(self._view(seen_from or point))
            if not len(at := np.flatnonzero((seen.files == point[0]) & (seen.rows == point[1]))):
                raise InputError("this point is no longer in view; click it again")
            xyz = seen.scan.xyz[at[0]]
        self.answers.set(point, was, answer, xyz)
        self._last_answer = time.monotonic()
