"""A subclass of a built-in method, and a method that trains one inside `fit`."""

from dataclasses import dataclass

import benchmark as bench
from benchmark.methods.tmc import TMC


@bench.register("derived")
class Derived(TMC):
    def evidence(self, views):
        return 2 * super().evidence(views)


@bench.register("nested")
class Nested(bench.Method):
    @dataclass(frozen=True)
    class Config(bench.Config):
        epochs: int = 3

    def fit(self, rows):
        if self.config.epochs > 100:
            raise bench.BenchError("too long for a fixture")
        kept, _ = rows.hold_out(0.25)
        self.network = TMC(self.shape, TMC.Config(epochs=self.config.epochs, lr=0.05))
        trainer = bench.Trainer(self.network, kept)
        for _ in trainer.epochs():
            trainer.lr_factor *= 0.9
            yield

    def predict(self, views):
        return self.network.predict(views)

    def parameter_count(self):
        return self.network.parameter_count()
