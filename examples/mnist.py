"""Chainer's MNIST example, on Fashion-MNIST. It trains to the same bits as mnist.cpp. Run it again to resume."""

import argparse

import renshu as rs


class Mlp(rs.Layer):
    def __init__(self, units: int, classes: int) -> None:
        super().__init__()
        self.l1 = rs.Linear(784, units)
        self.l2 = rs.Linear(units, units)
        self.l3 = rs.Linear(units, classes)

    def forward(self, x: rs.Tensor) -> rs.Tensor:
        return self.l3(rs.relu(self.l2(rs.relu(self.l1(x)))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batchsize", "-b", type=int, default=100, help="images in a batch")
    parser.add_argument("--epoch", "-e", type=float, default=20, help="how long to train")
    parser.add_argument("--frequency", "-f", type=float, default=1, help="epochs between snapshots")
    parser.add_argument("--device", "-d", default="auto", help="cpu, cuda or auto")
    parser.add_argument("--out", "-o", default="result", help="the folder for results")
    parser.add_argument("--resume", "-r", help="a snapshot to go on from, if not the newest")
    parser.add_argument("--unit", "-u", type=int, default=1000, help="units in a hidden layer")
    args = parser.parse_args()

    train, test = rs.load_fashion_mnist()
    model = rs.Classifier(Mlp(args.unit, 10))
    optimizer = rs.Adam(model)
    train_batches = rs.Iterator(train, args.batchsize)
    test_batches = rs.Iterator(test, args.batchsize, repeat=False, shuffle=False)

    updater = rs.StandardUpdater(train_batches, optimizer, device=args.device)
    trainer = rs.Trainer(updater, rs.epochs(args.epoch), out=args.out)
    trainer.extend(rs.Evaluator(test_batches, model))
    trainer.extend(rs.DumpGraph("main/loss"))
    trainer.extend(rs.Snapshot(), trigger=rs.epochs(args.frequency))
    trainer.extend(rs.LogReport())
    for name in ("loss", "accuracy"):
        trainer.extend(
            rs.PlotReport([f"main/{name}", f"validation/main/{name}"], x_key="epoch", filename=f"{name}.svg")
        )
    trainer.extend(rs.PrintReport(["epoch", "main/loss", "validation/main/accuracy", "elapsed_time"]))
    trainer.extend(rs.ProgressBar())

    if args.resume:
        trainer.resume(args.resume)
    else:
        trainer.resume_if_possible()
    trainer.run()


if __name__ == "__main__":
    main()
