import gc
import json
import threading
import traceback
import weakref
from pathlib import Path

import numpy as np
import pytest
import renshu as rs
import toy


def generated():
    yield from zip(toy.POINTS, toy.LABELS, strict=True)


SOURCES = {
    "indexable": toy.Points,
    "function": lambda: rs.Dataset.from_function(64, toy.Points().__getitem__),
    "generator": lambda: rs.Dataset.from_generator(generated),
    "mapped": lambda: rs.Dataset.from_tensors({"x": -toy.POINTS, "t": toy.LABELS}).map(lambda e: (-e["x"], e["t"])),
    "list": lambda: list(generated()),
}


@pytest.mark.parametrize("threads", [0, 2])
@pytest.mark.parametrize("source", SOURCES)
def test_every_kind_of_dataset_trains_to_the_same_bits(source, threads):
    plain = toy.trainer(data=rs.Dataset.from_tensors((toy.POINTS, toy.LABELS)), shuffle=False)
    plain.run()
    trainer = toy.trainer(data=SOURCES[source](), shuffle=False, loader_threads=threads)
    trainer.run()
    assert toy.weights(trainer) == toy.weights(plain)


def test_datasets_and_iterators_are_iterable():
    dataset = rs.Dataset.from_generator(lambda: ([1] * length for length in (1, 3, 2)))
    assert [len(ids) for (ids,) in list(dataset)] == [1, 3, 2]
    batches = rs.Iterator(dataset, 2, repeat=False, collate=rs.pad_with(0))
    for _ in range(2):
        assert [batch[0].tolist() for batch in batches] == [[[1, 0, 0], [1, 1, 1]], [[1, 1]]]
    backwards = rs.Iterator([0, 1, 2], 3, sampler=lambda context: list(range(context.size))[::-1])
    assert backwards.next()[0].tolist() == [2, 1, 0]


def test_the_built_in_extensions_report_a_run(capsys):
    trainer = toy.trainer(40)
    model = trainer.updater.models["main"]
    evaluator = trainer.extend(rs.Evaluator(rs.Iterator(toy.Points(), 16, repeat=False, shuffle=False), model))
    log = rs.LogReport()
    for extension in (
        log,
        rs.observe_lr(),
        rs.ObserveValue("twice", lambda t: 2 * t.iteration),
        rs.PrintReport(["epoch", "twice"]),
    ):
        trainer.extend(extension)
    for extension in (
        rs.PlotReport(["main/loss"]),
        rs.DumpGraph("main/loss"),
        rs.TensorBoard(),
        rs.ProfileReport(),
        rs.FailOnNonNumber(),
    ):
        trainer.extend(extension)
    trainer.run()

    with rs.EvalMode(model):
        accuracy = (model.predictor(toy.POINTS).numpy().argmax(1) == toy.LABELS).mean()
    assert log.rows[-1]["validation/main/accuracy"] == evaluator.evaluate()["main/accuracy"] == accuracy > 0.9
    assert log.rows == json.loads(Path("result/log").read_text())
    assert capsys.readouterr().out.split() == "epoch twice 1 16 2 32 3 48 4 64 5 80".split()
    assert {"plot.svg", "cg.dot", "tensorboard", "profile.txt"} <= {file.name for file in Path("result").iterdir()}
    assert "&lt;svg" in log._repr_html_()
    with pytest.raises(ValueError, match="already"):
        toy.trainer().extend(log)


class Counter(rs.Extension):
    trigger = rs.iterations(3)

    def __init__(self):
        self.count = 0
        self.last = None

    def run(self, trainer):
        self.count += 1
        self.last = trainer.observation["main/loss"]

    def serialize(self, archive):
        self.count = archive("count", self.count)
        self.last = archive("last", self.last)
        self.archive = archive


def test_a_resumed_run_has_the_same_bits_and_its_extensions_state():
    def run(steps, out):
        trainer = toy.trainer(steps, out=out)
        counter = trainer.extend(Counter())
        trainer.extend(rs.Snapshot())
        resumed = trainer.resume_if_possible()
        trainer.run()
        with pytest.raises(ValueError, match="only inside"):
            counter.archive("count", 0)
        return resumed, (toy.weights(trainer), counter.count, counter.last.item())

    run(19, "broken")
    assert run(20, "broken") == (True, run(20, "whole")[1])


def test_a_step_of_ones_own_trains_several_models():
    class Line(rs.Objective):
        def __init__(self):
            super().__init__()
            self.slope = self.add_parameter("slope", rs.zeros(()))

        def loss(self, batch):
            return rs.Loss(((batch[0] * self.slope - 3 * batch[0]) ** 2).sum(), batch.size)

    def step(updater):
        batch = updater.next_batch()
        for name, model in updater.models.items():
            model.loss(batch).value.backward()
            updater.optimizer(name).step()
            rs.report(model, "slope", model.slope)

    optimizers = {"main": rs.Sgd(Line(), 0.25, momentum=0), "other": rs.Sgd(Line(), 0.5, momentum=0)}
    trainer = rs.Trainer(rs.StandardUpdater(rs.Iterator([1.0]), optimizers, step=step), lambda t: t.iteration == 2)
    trainer.run()
    assert {key: value.item() for key, value in trainer.observation.items()} == {"main/slope": 2.25, "other/slope": 3}
    standard = rs.StandardUpdater(rs.Iterator([1.0], 4), rs.Sgd(Line(), 0.25, momentum=0))
    standard.update()
    assert standard.models["main"].slope.item() == 1.5


class BrokenError(Exception):
    pass


def deep_inside(*_):
    raise BrokenError("日本語 \udcff")


class BrokenPoints(toy.Points):
    __getitem__ = deep_inside


class BrokenNet(toy.Net):
    forward = deep_inside


def with_broken_extension():
    trainer = toy.trainer()
    trainer.extend(deep_inside)
    return trainer


@pytest.mark.parametrize(
    "make",
    [
        lambda: toy.trainer(data=BrokenPoints()),
        lambda: toy.trainer(data=BrokenPoints(), loader_threads=2),
        lambda: toy.trainer(data=rs.Dataset.from_generator(lambda: map(deep_inside, [0])), loader_threads=1),
        lambda: toy.trainer(network=BrokenNet()),
        with_broken_extension,
    ],
)
def test_a_python_exception_arrives_with_its_traceback(make):
    class Witness(Counter):
        def on_error(self, trainer, error):
            self.error = error

    trainer = make()
    witness = trainer.extend(Witness())
    with pytest.raises(BrokenError) as raised:
        trainer.run()
    assert traceback.extract_tb(raised.value.__traceback__)[-1].name == "deep_inside"
    assert witness.error is raised.value


def test_errors_of_the_library_are_pythons_too():
    with pytest.raises(OSError, match=r"missing\.npy"):
        rs.load_tensor("missing.npy")
    with pytest.raises(OSError, match=r"no such file|No such file"):
        rs.load_tensor("\udcff.npy")
    with pytest.raises(FloatingPointError):
        toy.trainer(data=[(np.full(2, np.nan, "float32"), 0)]).run()
    with pytest.raises(MemoryError) as raised:
        rs.zeros(2**42)
    assert raised.value.requested_bytes >= 2**44


def test_running_out_of_memory_in_python_code_still_finds_a_batch_that_fits(python):
    python("""
        class Greedy(toy.Net):
            def forward(self, x):
                ballast = rs.zeros((len(x), 2**25), device=x.device)
                return super().forward(x)

        rs.set_memory_limit(700 << 20)
        try:
            toy.trainer(network=Greedy()).run()
        except MemoryError as error:
            assert 0 < error.fitting_batch_size < 8, error
        else:
            raise AssertionError("it fitted")
    """)


def test_other_threads_run_while_the_library_computes():
    # Nothing in this training is Python's, and only this thread can end it.
    trainer = toy.trainer(None, rs.Dataset.from_tensors((toy.POINTS, toy.LABELS)), rs.Linear(2, 2))
    worker = threading.Thread(target=trainer.run)
    worker.start()
    while not Path("result").exists():
        pass
    trainer.request_stop()
    worker.join()
    assert not trainer.is_finished


def test_a_trainer_keeps_alive_all_that_it_uses():
    def build(collect):
        rs.set_seed(0)
        trainer = toy.trainer(
            16,
            rs.Dataset.from_generator(lambda: generated()).map(lambda e: (e[0].numpy() + 0, e[1])),  # noqa: PLW0108
            rs.Sequential(toy.Net(), lambda x: x * 1, rs.Op("same", lambda x: x + 0, lambda grad, x: grad)),
            collate=lambda examples: rs.stack_examples(examples),  # noqa: PLW0108
            loader_threads=2,
        )
        shared = rs.Dataset.from_tensors((rs.from_numpy(toy.POINTS.copy()), rs.from_numpy(toy.LABELS.copy())))
        trainer.extend(
            rs.Evaluator(rs.Iterator(shared, 8, repeat=False), trainer.updater.models["main"], after=lambda: {"a": 1})
        )
        trainer.extend(Counter(), trigger=lambda t: t.iteration % 2 == 0)
        trainer.extend(rs.Snapshot(target=toy.Net()), trigger=rs.best_value("main/loss", lambda a, b: a < b))
        trainer.updater.optimizer().before_step(lambda model: None)
        if collect:
            trainer.extend(lambda _: (gc.collect(), [np.full_like(toy.POINTS, np.nan) for _ in range(50)]))
        return trainer, trainer.extend(rs.LogReport())

    (calm, calm_log), (trainer, log) = build(False), build(True)
    for one in (calm, trainer):
        rs.set_seed(1)
        one.run()
    assert toy.weights(trainer) == toy.weights(calm)
    del trainer, one
    gc.collect()
    assert log.rows[-1]["validation/main/loss"] == calm_log.rows[-1]["validation/main/loss"]


def test_a_trainer_whose_extension_refers_to_it_is_freed():
    network = toy.Net()
    trainer = toy.trainer(network=network, loader_threads=2)
    log = trainer.extend(rs.LogReport())
    trainer.extend(lambda _, held=(trainer, log): None)
    trainer.run()
    alive = weakref.ref(network)
    del trainer, log, network
    gc.collect()
    assert alive() is None


def test_an_iterator_may_be_dropped_on_its_own_loader_thread(python):
    python("""
        import threading
        holder, may_drop, dropped = [], threading.Event(), threading.Event()

        def get(index):
            if index > 0 and may_drop.wait():
                holder.clear()
                dropped.set()
            return index

        holder.append(rs.Iterator(rs.Dataset.from_function(9, get), shuffle=False, loader_threads=1))
        holder[0].next()
        may_drop.set()
        assert dropped.wait(60)
    """)


@pytest.mark.parametrize("daemon", [False, True])
def test_python_may_end_while_threads_are_busy(python, daemon):
    code = f"""
        import threading
        trainer, started = toy.trainer(None, loader_threads=2), threading.Event()
        trainer.extend(lambda _: started.set())
        if {daemon}:
            threading.Thread(target=trainer.run, daemon=True).start()
            started.wait()
        else:
            trainer.updater.update()
    """
    for _ in range(3):
        assert python(code).stderr == ""


def test_another_thread_is_kept_from_what_a_run_changes():
    trainer, started, may_end = toy.trainer(1), threading.Event(), threading.Event()
    log = trainer.extend(rs.LogReport())
    trainer.extend(lambda _: (started.set(), may_end.wait()))
    worker = threading.Thread(target=trainer.run)
    worker.start()
    started.wait()
    try:
        for look in (lambda: trainer.observation, lambda: log.rows, lambda: trainer.save("snapshot"), trainer.run):
            with pytest.raises(ValueError, match="another thread"):
                look()
    finally:
        may_end.set()
        worker.join()
    assert len(log.rows) == 1


def test_slips_in_a_dataset_are_errors():
    batches = rs.Iterator(rs.Dataset.from_function(4, lambda _: batches.reset()), loader_threads=2)
    with pytest.raises(ValueError, match="wait for itself"):
        batches.next()
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(rs.Dataset.from_function(4, lambda _: next(iter(()))))
    with pytest.raises(TypeError, match="from_tensors"):
        rs.Iterator({"x": [1, 2]})
