import torch

from deepshift.optim.adam import MemberAdamW


def objective(matrix, vector):
    return (matrix.sin().sum(dim=-1) * vector).square().sum() * 3


def test_each_member_follows_its_own_clipped_adamw():
    torch.manual_seed(0)
    lr, decay = torch.tensor([0.1, 0.01, 0.0]), torch.tensor([0.0, 0.3, 0.1])
    start = [torch.randn(3, 4, 5), torch.randn(3, 4)]
    together = [torch.nn.Parameter(weight.clone()) for weight in start]
    optimizer = MemberAdamW(together, lr, decay, clip=2.0)
    for _ in range(20):
        optimizer.collect(objective(*together))
        optimizer.step()

    for member in range(3):
        alone = [torch.nn.Parameter(weight[member].clone()) for weight in start]
        reference = torch.optim.AdamW(
            alone, lr=lr[member].item(), weight_decay=decay[member].item()
        )
        for _ in range(20):
            reference.zero_grad()
            objective(*alone).backward()
            torch.nn.utils.clip_grad_norm_(alone, 2.0)
            reference.step()
        for got, expected in zip(together, alone, strict=True):
            torch.testing.assert_close(got[member], expected, atol=1e-5, rtol=0)
