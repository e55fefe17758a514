"""The PyTorch twin of renshu-bench: times one training step of a workload."""

import argparse
import itertools
import json
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch


@dataclass(frozen=True)
class Workload:
    model: torch.nn.Module
    optimizer: torch.optim.Optimizer
    batches: Sequence[tuple[Any, torch.Tensor]]
    steps: int
    warmup: int
    cycle: int = 1  # steps whose batches differ in cost, and are averaged
    predict: Callable[[Any, Any], torch.Tensor] = lambda model, inputs: model(inputs)


def mlp(_: argparse.Namespace, *, best: bool) -> Workload:
    samples, batch_size = 1000, 100
    model = torch.nn.Sequential(
        torch.nn.Linear(784, 1000),
        torch.nn.ReLU(inplace=best),
        torch.nn.Linear(1000, 1000),
        torch.nn.ReLU(inplace=best),
        torch.nn.Linear(1000, 10),
    )
    inputs, labels = torch.rand(samples, 784), torch.randint(10, (samples,))
    batches = list(zip(inputs.split(batch_size), labels.split(batch_size), strict=True))
    return Workload(model, torch.optim.Adam(model.parameters(), fused=best or None), batches, steps=200, warmup=30)


def conv_norm(
    inputs: int, outputs: int, kernel: int, activation: torch.nn.Module | None = None, **options: int
) -> torch.nn.Sequential:
    padding = kernel // 2 * options.get("dilation", 1)
    convolution = torch.nn.Conv2d(inputs, outputs, kernel, padding=padding, bias=False, **options)
    return torch.nn.Sequential(convolution, torch.nn.BatchNorm2d(outputs), activation or torch.nn.Identity())


class Residual(torch.nn.Module):  # type: ignore[misc, unused-ignore]  # lint runs without torch
    def __init__(self, branch: torch.nn.Module, shortcut: torch.nn.Module | None = None) -> None:
        super().__init__()
        self.branch, self.shortcut = branch, shortcut or torch.nn.Identity()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.branch(x).add_(self.shortcut(x))


def image_workload(model: torch.nn.Module, images: torch.Tensor, labels: torch.Tensor, *, best: bool) -> Workload:
    if best:
        model, images = model.to(memory_format=torch.channels_last), images.to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9, weight_decay=1e-4, fused=best or None)
    return Workload(model, optimizer, [(images, labels)], steps=7, warmup=3)


def resnet18(_: argparse.Namespace, *, best: bool) -> Workload:
    relu = torch.nn.ReLU(inplace=best)
    model = torch.nn.Sequential(conv_norm(3, 64, 7, relu, stride=2), torch.nn.MaxPool2d(3, 2, 1))
    for inputs, outputs in itertools.pairwise([64, 64, 64, 128, 128, 256, 256, 512, 512]):
        stride = outputs // inputs
        branch = conv_norm(inputs, outputs, 3, relu, stride=stride) + conv_norm(outputs, outputs, 3)
        model.extend([Residual(branch, conv_norm(inputs, outputs, 1, stride=2) if stride == 2 else None), relu])
    model.extend([torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), torch.nn.Linear(512, 1000)])
    return image_workload(model, torch.randn(16, 3, 224, 224), torch.randint(1000, (16,)), best=best)


def mobilenet_v2(relu6: torch.nn.Module) -> torch.nn.Module:
    """At output stride 16. At odd sizes SAME padding is the usual one."""
    model = conv_norm(3, 32, 3, relu6, stride=2) + conv_norm(32, 32, 3, relu6, groups=32) + conv_norm(32, 16, 1)
    widths = [16] + [24] * 2 + [32] * 3 + [64] * 4 + [96] * 3 + [160] * 3 + [320]
    for block, (inputs, outputs) in enumerate(itertools.pairwise(widths), 1):
        wide = 6 * inputs
        windows = {"stride": 2 if block in (1, 3, 6) else 1, "dilation": 2 if block >= 14 else 1, "groups": wide}
        branch = conv_norm(inputs, wide, 1, relu6) + conv_norm(wide, wide, 3, relu6, **windows)
        branch += conv_norm(wide, outputs, 1)
        model.append(Residual(branch) if inputs == outputs else branch)
    return model


class DeepLab(torch.nn.Module):  # type: ignore[misc, unused-ignore]  # lint runs without torch
    def __init__(self, *, inplace: bool) -> None:
        super().__init__()
        relu = torch.nn.ReLU(inplace)
        self.backbone = mobilenet_v2(torch.nn.ReLU6(inplace))
        self.pooled, self.plain = conv_norm(320, 256, 1, relu), conv_norm(320, 256, 1, relu)
        self.logits = conv_norm(512, 256, 1, relu).extend([torch.nn.Dropout(0.1), torch.nn.Conv2d(256, 21, 1)])

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features = self.backbone(images)
        plain = self.plain(features)
        # Laid out like the other branch, so that joining them keeps channels-last.
        pooled = torch.empty_like(plain).copy_(self.pooled(features.mean((2, 3), keepdim=True)))
        logits = self.logits(torch.cat([pooled, plain], 1))
        return torch.nn.functional.interpolate(logits, images.shape[2:], mode="bilinear", align_corners=True)


def deeplab(_: argparse.Namespace, *, best: bool) -> Workload:
    images, labels = torch.randn(4, 3, 513, 513), torch.randint(21, (4, 513, 513))
    return image_workload(DeepLab(inplace=best), images, labels, best=best)


def bert_rows(options: argparse.Namespace, count: int, vocab_size: int) -> list[tuple[torch.Tensor, int]]:
    if options.data:
        from tokenizers import BertWordPieceTokenizer

        tokenizer = BertWordPieceTokenizer(options.vocab)
        tokenizer.enable_truncation(128)
        rows = [line.split("\t") for line in Path(options.data).read_text(encoding="utf-8").splitlines()[:count]]
        return [(torch.tensor(tokenizer.encode(text).ids), int(label)) for text, label in rows]
    dice = [pow(48271, draw, 2**31 - 1) % 19 for draw in range(1, 2 * count + 1)]  # C++'s minstd_rand
    lengths = [options.length or 4 + dice[2 * i] + dice[2 * i + 1] for i in range(count)]
    return [(torch.randint(1, vocab_size, (length,)), i % 2) for i, length in enumerate(lengths)]


def bert(options: argparse.Namespace, *, best: bool) -> Workload:
    """Each batch is padded to its own longest row."""
    # Imported here, so that the other workloads' memory does not include it.
    from transformers import BertConfig, BertForSequenceClassification

    batch_size, cycle = 32, 4
    model = BertForSequenceClassification(BertConfig(num_labels=2))
    rows = bert_rows(options, batch_size * cycle, model.config.vocab_size)
    if options.mode == "grouped":
        rows.sort(key=lambda row: len(row[0]))
    batches = []
    for first in range(0, len(rows), batch_size):
        texts, labels = zip(*rows[first : first + batch_size], strict=True)
        ids = torch.nn.utils.rnn.pad_sequence(list(texts), batch_first=True)
        mask = None if options.length else (ids != 0).long()
        batches.append(({"input_ids": ids, "attention_mask": mask}, torch.tensor(labels)))
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-5, fused=best or None)
    return Workload(
        model, optimizer, batches, 2 * cycle, cycle, cycle, predict=lambda model, inputs: model(**inputs).logits
    )


WORKLOADS = {"mlp": mlp, "resnet18": resnet18, "deeplab": deeplab, "bert": bert}


def each_tensor(value: Any, change: Callable[[torch.Tensor], torch.Tensor]) -> Any:
    if isinstance(value, dict):
        return {name: each_tensor(item, change) for name, item in value.items()}
    if isinstance(value, tuple):
        return tuple(each_tensor(item, change) for item in value)
    return None if value is None else change(value)


def measure(workload: Workload, options: argparse.Namespace) -> dict[str, float]:
    """A step's time is the median on the CPU. The host runs ahead of a card, so there it is the mean between waits."""
    device = torch.device(options.device)
    on_card = device.type == "cuda"
    # This keeps the parameters that the optimizer knows.
    workload.model.to(device)
    batches = [each_tensor(batch, torch.Tensor.pin_memory) if on_card else batch for batch in workload.batches]

    def compute_loss(inputs: Any, labels: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(workload.predict(workload.model, inputs), labels)

    forward = torch.compile(compute_loss) if options.compile else compute_loss
    warmup = workload.warmup if options.warmup is None else options.warmup
    steps = warmup + (options.steps or workload.steps)
    seconds, ends = [], []
    for step, batch in enumerate(itertools.islice(itertools.cycle(batches), steps), 1):
        start = time.perf_counter()
        workload.optimizer.zero_grad()
        with torch.autocast(device.type, torch.bfloat16, enabled=options.precision == "bf16"):
            loss = forward(*each_tensor(batch, lambda tensor: tensor.to(device, non_blocking=True)))
        loss.backward()
        workload.optimizer.step()
        if on_card and step in (warmup, steps):
            torch.cuda.synchronize(device)
        seconds.append(time.perf_counter() - start)
        ends.append(time.monotonic())
    cycle = steps if on_card else workload.cycle
    firsts = range(warmup, steps, cycle)
    median = statistics.median(statistics.mean(seconds[first : first + cycle]) for first in firsts)
    return {"step_ms": 1000 * median, "first_step_at": ends[0]}


def peak_rss_mb() -> float:
    """In units of 2^20 bytes. Not from getrusage, whose peak includes the parent's memory at the fork."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--steps", type=int, help="timed steps (default: the workload's)")
    parser.add_argument("--warmup", type=int, help="untimed steps before them")
    parser.add_argument("--data", help="bert: a TSV file of sentences and labels")
    parser.add_argument("--vocab", help="bert: the vocab.txt for them")
    parser.add_argument("--length", type=int, help="bert: the tokens in every row")
    parser.add_argument("--device", default="cpu", help="cpu (the default), cuda or cuda:N")
    parser.add_argument("--precision", choices=("f32", "bf16"), default="f32", help="bf16 is autocast")
    parser.add_argument("--threads", type=int, help="default: PyTorch's choice")
    parser.add_argument(
        "--mode",
        choices=("default", "best", "grouped"),
        default="default",
        help="best: channels-last, a fused optimizer, in-place activations; compare.py also preloads tcmalloc."
        " grouped: that, with bert's rows batched by length",
    )
    parser.add_argument("--compile", action="store_true", help="apply torch.compile to the model and the loss")
    options = parser.parse_args()
    if any(value is not None and value < 1 for value in (options.steps, options.threads)) or (options.warmup or 0) < 0:
        parser.error("--steps and --threads must be at least 1, and --warmup at least 0")
    return options


def main() -> None:
    options = parse_options()
    best = options.mode != "default"
    # Adam's moments decay into denormals, which are slow. Renshu flushes them, so the peer's best does too.
    # This comes first because worker threads inherit the mode when they start.
    torch.set_flush_denormal(best)
    if options.threads:
        torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    # In f32 both sides keep every bit. PyTorch's best still times cuDNN's engines, and takes those that use atomics.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = best

    times = measure(WORKLOADS[options.workload](options, best=best), options)
    result = {
        **times,
        "peak_rss_mb": peak_rss_mb(),
        "threads": torch.get_num_threads(),
        "torch": torch.__version__,
        "tcmalloc": "libtcmalloc" in Path("/proc/self/maps").read_text(),
    }
    if options.device.startswith("cuda"):
        result["card"] = torch.cuda.get_device_name(options.device)
        result["peak_tensors_mb"] = torch.cuda.max_memory_allocated(options.device) / 2**20
    summary = f"{options.workload}: {times['step_ms']:.2f} ms per step, peak {result['peak_rss_mb']:.0f} MiB"
    print(json.dumps(result) if options.json else summary)


if __name__ == "__main__":
    main()
