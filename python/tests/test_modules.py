import numpy as np
import pytest
import renshu as rs
import toy


def names(module):
    return [name for name, _ in module.named_parameters()]


class Stack(rs.Module):
    def __init__(self):
        super().__init__()
        self.scale = self.add_parameter("scale", rs.ones(1))
        self.calls = self.add_buffer("calls", rs.zeros(1))
        self.heads = {"a": rs.Linear(2, 1, bias=False)}
        self.blocks = []
        for _ in range(2):
            self.blocks.append(rs.Linear(None, 2, bias=False))

    def forward(self, x, *, head):
        self.calls += 1
        for block in self.blocks:
            x = block(x)
        return self.heads[head](x) * self.scale


def test_attributes_lists_and_dicts_become_children():
    model = Stack()
    model(rs.ones((1, 3)), head="a").backward()
    assert names(model) == ["scale", "heads.a.weight", "blocks.0.weight", "blocks.1.weight"]
    assert all(parameter.grad is not None for parameter in model.parameters())
    assert [(name, buffer.item()) for name, buffer in model.named_buffers()] == [("calls", 1)]
    assert model.at("blocks.1") is model.blocks[1]


@pytest.mark.parametrize("name", ["scale", "blocks", "heads"])
def test_a_part_cannot_be_replaced_unnoticed(name):
    model = Stack()
    with pytest.raises(ValueError, match="neither trained nor saved"):
        setattr(model, name, rs.zeros(1))


def test_a_module_that_joins_a_list_late_is_not_left_untrained():
    model = Stack()
    model.blocks.append(rs.Linear(2, 2))
    assert not model.eval().blocks[2].is_training
    assert "blocks.2.bias" in names(model)
    assert str(model).splitlines()[-1] == "    2: Linear, 6 parameters"
    model.blocks[0] = rs.Linear(2, 2)
    with pytest.raises(ValueError, match="already has a part"):
        rs.save_weights(model, "stale.npz")


def test_slips_in_a_subclass_are_named():
    class Hasty(rs.Layer):
        def __init__(self):
            self.layer = rs.Linear(1, 1)

    class Idle(rs.Layer):
        pass

    class Stray(rs.Layer):
        def __init__(self):
            super().__init__()
            self.weight = rs.tensor([1.0], requires_grad=True)

    class Twofold(rs.Layer):
        def forward(self, x):
            return x, x

    with pytest.raises(ValueError, match="add_parameter"):
        Stray()
    with pytest.raises(TypeError, match="not a tuple"):
        Twofold()(rs.ones(1))
    with pytest.raises(ValueError, match=r"Hasty.__init__ must begin with super"):
        Hasty()
    with pytest.raises(NotImplementedError, match="Idle must define forward"):
        rs.Sequential(Idle())(rs.ones(1))
    with pytest.raises(TypeError, match="Layer or a function"):
        rs.Sequential(Stack())


def test_an_error_names_the_op_and_the_module():
    with pytest.raises(rs.ShapeError, match=r"linear in module 'predictor\.hidden'"):
        rs.Classifier(toy.Net()).predictor(rs.ones((1, 3)))


def test_layers_compute_what_numpy_does():
    first = rs.Linear(
        2, 3, weight_init=lambda shape: np.arange(6, dtype="float32").reshape(shape) - 2, bias_init=rs.init.constant(1)
    )
    model = rs.Sequential(first, rs.relu, rs.Dropout(0.9), lambda x: x * 2)
    with rs.EvalMode(model):
        result = model(toy.POINTS)
    assert model.is_training
    np.testing.assert_allclose(
        result, 2 * np.maximum(toy.POINTS @ (np.arange(6).reshape(3, 2) - 2).T + 1, 0), atol=1e-5
    )


def test_weights_go_through_a_file():
    source, target = toy.Net(), toy.Net()
    rs.save_weights(source, "net.npz")
    np.testing.assert_array_equal(np.load("net.npz")["head.weight"], source.head.weight)
    assert rs.load_weights(target, "net.npz").missing == []
    assert target.head.weight.tolist() == source.head.weight.tolist()
    with pytest.raises(rs.MismatchError):
        rs.load_weights(Stack(), "net.npz")


def test_an_optimizer_follows_its_schedule_groups_and_hooks():
    model = rs.Linear(1, 1, weight_init=rs.init.constant(0))
    schedule = rs.Schedule("halving", lambda step: 0.5**step)
    optimizer = rs.Sgd(model, schedule, momentum=0, groups=[rs.ParameterGroup(["bias"], lr_scale=10)])
    seen = []
    optimizer.after_step(lambda module: seen.append((module.weight.item(), module.bias.item())))
    for _ in range(2):
        model(rs.ones(1)).backward()
        optimizer.step()
    assert seen == [(-1, -10), (-1.5, -15)]


def test_a_module_exports_and_runs_in_a_session():
    model = toy.Net()
    rs.export_onnx(model, {"points": toy.POINTS[:4]}, "net.onnx", output_names=["logits"])
    model.eval()
    session = rs.Session("net.onnx")
    assert [(value.name, value.shape) for value in session.info.inputs] == [("points", [None, 2])]
    np.testing.assert_allclose(session.run({"points": toy.POINTS})["logits"], model(toy.POINTS), atol=1e-5)
    graph = rs.Graph("net.onnx")
    graph(toy.POINTS).sum().backward()
    assert [weight.grad is not None for weight in graph.parameters()] == [True] * 4
    with pytest.raises(ValueError, match="points"):
        session.run({"input": toy.POINTS})


def test_a_text_model_gives_what_transformers_gave(repository):
    folder = repository / "tests/fixtures/text_models"
    recorded = rs.load_bundle(folder / "bert.safetensors").tensors
    model = rs.load_sequence_classifier(folder / "bert")
    model.eval()
    np.testing.assert_allclose(
        model.padded(*(recorded[name][0] for name in ("input_ids", "attention_mask", "token_type_ids"))),
        recorded["logits"],
        atol=1e-5,
    )


def test_a_tokenizer_splits_words(tmp_path):
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nplay\n##ing\n練\n", encoding="utf-8")
    tokenizer = rs.Tokenizer.from_vocab("vocab.txt", lower_case=True)
    encoding = tokenizer.encode_pair("Playing", "練習")
    assert (encoding.ids, encoding.types, encoding.unknown) == ([2, 5, 6, 3, 7, 1, 3], [0] * 4 + [1] * 3, 1)
    assert tokenizer.token(7) == "練"


def test_a_deeplab_trains_and_is_saved():
    config = rs.image_network_config("deeplab-mobilenetv2", ["a", "b"], width=0.25)
    network = rs.make_image_network(config)
    images = rs.randn((2, 3, 33, 33))
    rs.pixel_loss(network(images), rs.zeros((2, 33, 33), rs.u8)).value.backward()
    assert network.at("logits").weight.grad.norm() > 0
    rs.save_image_network(network, config, "saved")
    loaded = rs.load_image_network("saved")
    with rs.EvalMode(network), rs.EvalMode(loaded):
        assert rs.allclose(network(images), loaded(images))
