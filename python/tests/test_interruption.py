from pathlib import Path

# A job that a shell starts in the background ignores SIGINT, so Python's usual handler is asked for.
PRESS = """
import os, signal
import renshu as rs, toy
signal.signal(signal.SIGINT, signal.default_int_handler)
def press(): os.kill(os.getpid(), signal.SIGINT)
"""


def test_ctrl_c_inside_a_step_finishes_it_saves_and_resumes_to_the_bit(python):
    python(
        """
        class Pressing(toy.Net):
            calls = 0
            def forward(self, x):
                Pressing.calls += 1
                if Pressing.calls == 5:
                    press()
                return super().forward(x)

        def trainer(out):
            rs.set_seed(0)
            made = toy.trainer(network=Pressing(), out=out)
            made.extend(rs.Snapshot())
            made.resume_if_possible()
            return made

        first = trainer("broken")
        try:
            first.run()
        except KeyboardInterrupt as error:
            assert "snapshot_iter_5" in str(error), error
        assert first.iteration == 5
        weights = []
        for out in ("broken", "whole"):
            one = trainer(out)
            one.run()
            weights.append(toy.weights(one))
        assert weights[0] == weights[1]
        """,
        preamble=PRESS,
    )
    assert Path("broken/snapshot_iter_5").exists()


def test_ctrl_c_stops_a_ready_job_and_is_pythons_again_afterwards(python):
    result = python(
        """
        import numpy as np
        data = [(np.full((4, 4), i % 2, "uint8"), i % 2) for i in range(20)]
        try:
            rs.train("image-classification", data, model="cnn", steps=1000, quiet=True,
                     on_step=lambda metrics: press() if metrics["iteration"] == 2 else None)
        except rs.Interrupted:
            print("interrupted")
        press()
        while True: pass
        """,
        preamble=PRESS,
        status=-2,
    )
    assert result.stdout == "interrupted\n"
    assert [file.name for file in Path("result").glob("snapshot*")] == ["snapshot_iter_2"]


def test_a_second_ctrl_c_breaks_into_python_code_that_hangs(python):
    result = python(
        """
        import time
        def hang(_):
            press()
            press()
            time.sleep(100)
        trainer = toy.trainer()
        trainer.extend(hang)
        try:
            trainer.run()
        except KeyboardInterrupt:
            print(trainer.iteration)
        toy.trainer().run()
        """,
        preamble=PRESS,
    )
    assert result.stdout == "1\n"


def test_a_handler_of_the_programs_own_is_left_alone(python):
    python(
        """
        trainer = toy.trainer()
        signal.signal(signal.SIGINT, lambda *_: trainer.request_stop())
        trainer.extend(lambda _: press(), trigger=rs.iterations(3))
        trainer.run()
        assert trainer.iteration == 3
        """,
        preamble=PRESS,
    )
