import copy

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from accgap.shared.errors import AccgapError
from accgap.workers.optimizing import optimize, random_batches

SETTINGS = {
    "epochs": 4,
    "learning_rate": 0.05,
    "batch_size": 3,
    "warmup": 0.25,
    "dtype": torch.float32,
    "seed": 1,
}


@pytest.mark.parametrize(("schedule", "stock"), [("linear", "linear"), ("constant", "constant_with_warmup")])
def test_the_steps_are_those_of_plain_adam_with_the_stock_schedule(schedule, stock):
    torch.manual_seed(0)
    inputs, model = torch.randn(13, 4), torch.nn.Linear(4, 1)
    plain, heard, losses = copy.deepcopy(model), [], []
    curve, _ = optimize(
        model,
        lambda rows: [inputs[rows]],
        lambda given: model(given).square().mean(),
        [1] * 13,
        schedule=schedule,
        progress=heard.append,
        **SETTINGS,
    )
    optimizer = torch.optim.Adam(plain.parameters(), lr=0.05)
    scheduler = transformers.get_scheduler(stock, optimizer, num_warmup_steps=5, num_training_steps=20)
    for rows in random_batches(13, 3, 4, seed=1):
        losses.append(plain(inputs[rows]).square().mean())
        losses[-1].backward()
        optimizer.step()
        scheduler.step()
        optimizer.zero_grad()
    torch.testing.assert_close(model.state_dict(), plain.state_dict())
    assert curve == pytest.approx([loss.item() for loss in losses], abs=1e-6)
    assert heard == [step / 20 for step in range(1, 21)]


def test_a_sparse_table_learns_what_a_dense_one_does():
    def learned(sparse):
        torch.manual_seed(0)
        table = torch.nn.Embedding(50, 4, padding_idx=0, sparse=sparse)
        rows = torch.randint(50, (40, 6))
        optimize(
            table,
            lambda numbers: [rows[numbers]],
            lambda ids: table(ids).sum(1).sin().mean(),
            [1] * len(rows),
            epochs=2,
            learning_rate=0.1,
            batch_size=4,
            schedule="linear",
            warmup=0,
            dtype=torch.float32,
            seed=0,
            progress=lambda _share: None,
        )
        return table.weight

    torch.testing.assert_close(learned(sparse=True), learned(sparse=False))


def test_a_long_run_has_a_short_curve_of_means():
    model, losses = torch.nn.Linear(1, 1), iter(range(200))
    curve, _ = optimize(
        model,
        lambda _: [],
        lambda: model.bias[0] * 0 + next(losses),
        [1] * 150,
        schedule="linear",
        progress=bool,
        **SETTINGS,
    )
    assert curve == [step + 0.5 for step in range(0, 200, 2)]


@pytest.mark.parametrize("loss", [torch.log, torch.sqrt], ids=["infinite loss", "infinite gradient"])
@pytest.mark.parametrize("examples", [1, 3000])
def test_divergence_ends_the_run_early(loss, examples):
    model, heard = torch.nn.Linear(1, 1), []
    settings = SETTINGS | {"epochs": 1, "schedule": "linear", "progress": heard.append}
    with pytest.raises(AccgapError, match="lower the learning rate"):
        optimize(model, lambda _: [], lambda: loss(model.bias[0] * 0), [1] * examples, **settings)
    assert len(heard) < 50


@given(st.integers(1, 60), st.integers(1, 20), st.integers(1, 3), st.integers(0, 2**63 - 1))
def test_each_epoch_takes_each_example_once(examples, size, epochs, seed):
    batches = list(random_batches(examples, size, epochs, seed))
    taken = [number for batch in batches for number in batch]
    assert all(1 <= len(batch) <= size for batch in batches)
    assert [sorted(taken[e * examples :][:examples]) for e in range(epochs)] == [list(range(examples))] * epochs
