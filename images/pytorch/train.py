"""A stand-in for a training script: a few steps of a small network."""

import torch

model = torch.nn.Conv2d(8, 8, 3).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for step in range(10):
    optimizer.zero_grad()
    loss = model(torch.randn(16, 8, 32, 32, device="cuda")).square().mean()
    loss.backward()
    optimizer.step()
    print(f"step {step}: loss {loss.item():.4f}")
