import html
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import renshu as rs
import toy
from PIL import Image
from renshu._inputs import as_image

HOSTILE = "<b>明るい,"


def shade(level, seed=0):
    return (np.random.default_rng(seed).integers(0, 30, (8, 8, 3)) + level).astype("uint8")


SHADES = [(shade(200 * (i % 2), i), HOSTILE if i % 2 else "val") for i in range(40)]


def train_on_shades(data=SHADES, **options):
    return rs.train(
        "image-classification", data, **{"model": "cnn", "steps": 40, "batch_size": 8, "quiet": True, **options}
    )


def test_images_train_from_a_list_and_are_predicted_in_every_form():
    run = train_on_shades(val=SHADES[:6])
    assert (run.metrics["accuracy"], run.evaluation.samples) == (1, 6)
    model = rs.load(run.out)
    bright = shade(200)
    Path("folder").mkdir()
    Image.fromarray(bright).save("folder/bright.png")
    forms = [bright, bright / 255, Image.fromarray(bright), rs.tensor(bright).permute(2, 0, 1), "folder/bright.png"]
    answers = [model.predict(form) for form in forms]
    for many in (forms, "folder", np.stack([bright] * 2), pd.DataFrame({"image": forms[-1:]})):
        answers += model.predict(many)
    assert len(answers) == 14
    assert {answer.label for answer in answers} == {HOSTILE}
    assert np.ptp([answer.probability for answer in answers]) < 1e-5
    assert model.evaluate(SHADES).confusion.count(0, 0) == 20
    for shown in (
        model.predict(forms)._repr_html_(),
        html.unescape(run._repr_html_()),
        html.unescape(run.evaluation._repr_html_()),
    ):
        assert HOSTILE in html.unescape(shown)
        assert HOSTILE not in shown


def test_data_in_memory_resumes_to_the_bit():
    with pytest.raises(KeyboardInterrupt):
        train_on_shades(out="broken", on_step=lambda metrics: metrics["iteration"] < 7)
    with pytest.raises(rs.MismatchError):
        train_on_shades(SHADES[2:], out="broken", resume=True)
    train_on_shades(out="broken", resume=True)
    train_on_shades(out="whole")
    assert Path("broken/model/model.safetensors").read_bytes() == Path("whole/model/model.safetensors").read_bytes()


def test_numbered_classes_keep_their_order():
    frame = pd.DataFrame({"image": [shade(0)] * 20, "label": [10, 2] * 10})
    assert rs.check("image-classification", frame).labels == ["2", "10"]
    assert rs.check("image-classification", SHADES, labels=["val", HOSTILE]).labels == ["val", HOSTILE]


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ((shade(0), "../up"), "row 2 has the label"),
        ((shade(0), None), "row 2 has the label"),
        ((shade(0), "__MACOSX"), "row 2 has the label"),
        ((shade(0).transpose(2, 0, 1), "a"), "(?s)is no image.*row 2"),
        ((shade(0) * 1.5, "a"), "(?s)reals from 0 to 1.*row 2"),
        (("missing.png", "a"), "(?s)missing.png.*row 2"),
        ("one", "row 2 is a str"),
        ({"picture": 1}, "row 2 needs the columns"),
    ],
)
def test_a_bad_row_is_named(row, complaint):
    with pytest.raises(rs.Error, match=complaint):
        train_on_shades([SHADES[0], row])


def test_a_bad_task_or_option_is_named():
    with pytest.raises(ValueError, match="there is no task 'detection'"):
        rs.train("detection", [])
    with pytest.raises(ValueError, match="no setting epoch"):
        train_on_shades(epoch=1)


def test_masks_train_and_come_back_with_overlays():
    def sample(seed):
        mask = np.zeros((33, 49), "int64")
        mask[:, 16 + seed % 16 :] = 1
        return np.repeat(mask[..., None] * 200, 3, 2).astype("uint8"), mask

    data = [sample(seed) for seed in range(16)]
    options = {
        "model": "deeplab-mobilenetv2",
        "width": 0.25,
        "output_stride": 8,
        "steps": 60,
        "batch_size": 4,
        "lr": 0.01,
    }
    run = rs.train("segmentation", data, val=data[:3], labels=["dark", HOSTILE], quiet=True, **options)
    model = rs.load(run.out)
    answers = model.predict([image for image, _ in data[:3]])
    right = np.mean([answer.mask.numpy() == mask for answer, (_, mask) in zip(answers, data, strict=False)])
    assert run.metrics["accuracy"] == pytest.approx(right) == model.evaluate(data[:3]).metrics["accuracy"]
    assert right > 0.8
    assert model.evaluate(data[:3], ignore_label=1).confusion.scores()[1].support == 0
    with pytest.raises(ValueError, match="label-column"):
        model.evaluate(data[:3], label_column="x")
    assert answers[0].overlay().shape == (3, 33, 49)
    assert answers[0].shares()["dark"] == pytest.approx((answers[0].mask.numpy() == 0).mean())
    assert answers._repr_html_().count("<img") == 6
    assert HOSTILE not in answers._repr_html_()


@pytest.fixture
def train_on_texts():
    model = toy.tiny_bert("./bert")
    return lambda data, **options: rs.train("text-classification", data, model=model, steps=6, batch_size=4, **options)


TEXTS = [(f'line\n{i}, "日本語"' + "!" * (i % 3), ["no", "yes"][i % 2]) for i in range(20)]


def test_texts_train_alike_from_a_file_a_list_and_a_frame(train_on_texts, capsys):
    frame = pd.DataFrame(TEXTS, columns=["review", "stars"])
    frame.to_csv("reviews.csv", index=False)
    columns = {"text_column": "review", "label_column": "stars"}
    runs = [
        train_on_texts("reviews.csv", out="a", **columns),
        train_on_texts(TEXTS, out="b"),
        train_on_texts(frame, out="c", **columns),
    ]
    assert len({(run.out / "model/model.safetensors").read_bytes() for run in runs}) == 1
    assert "main/loss" in capsys.readouterr().out

    model = rs.load("c")
    expected = [model.predict(text).probability for text, _ in TEXTS]
    for many in (frame, frame["review"], list(frame["review"]), Path("reviews.csv"), frame.to_dict("records")):
        assert model.predict(many).columns()["probability"] == pytest.approx(expected, abs=1e-5)
    assert model.predict([]) == []
    with pytest.raises(TypeError, match="item 2"):
        model.predict(["fine", None])


def test_pairs_with_scores_are_a_regression(train_on_texts):
    model = rs.load(train_on_texts([(text, label, i / 7) for i, (text, label) in enumerate(TEXTS)], quiet=True).out)
    assert model.labels == []
    assert model.predict([("a", "b"), ("c", "d")]).columns()["score"][0] == pytest.approx(
        model.predict(("a", "b")).score, abs=1e-5
    )


def test_a_missing_cell_is_found_by_its_row(train_on_texts):
    frame = pd.DataFrame([*TEXTS[:2], ("three", None), *TEXTS[2:]], columns=["text", "label"])
    with pytest.raises(OSError, match=r"(?s)train\.jsonl:3.*its rows"):
        train_on_texts(frame)


def test_cells_of_other_types_keep_their_meaning():
    rows = [(text.encode(), rs.tensor(i % 2)) for i, (text, _) in enumerate(TEXTS)]
    assert rs.check("text-classification", rows).labels == ["0", "1"]
    with pytest.raises(TypeError, match="for one row"):
        rs.check("text-classification", {"text": "ab", "label": "cd"})


def test_a_pillow_image_is_taken_as_its_file_is():
    orientation = Image.Exif()
    orientation[0x112] = 6
    Image.fromarray(shade(0)[:5]).save("turned.png", exif=orientation)
    Image.fromarray(np.array([[0, 300, 30000, 65535]], "uint16")).save("deep.png")
    for file in ("turned.png", "deep.png"):
        with Image.open(file) as picture:
            assert as_image(picture)[0].tolist() == rs.read_image(file)[0].tolist()


def test_a_check_lists_each_problem_with_its_place():
    Path("rows.tsv").write_text("text\tlabel\n" + "good\tyes\nbad\tno\n" * 10 + "stray\n")
    found = rs.check("text-classification", "rows.tsv")
    assert not found.ok
    assert [(problem.file.name, problem.line) for problem in found.problems if problem.is_error] == [("rows.tsv", 22)]
