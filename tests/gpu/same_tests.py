"""cudagate's live tests as one would write them in PyTorch, to compare their times."""

import tempfile

import torch
import torch.distributed as dist
import torch.multiprocessing


def small_integers(*shape):
    return torch.randint(-2, 3, shape).float()


def convolve(x, w, dy):
    x, w = x.clone().requires_grad_(), w.clone().requires_grad_()
    y = torch.nn.functional.conv2d(x, w, padding=(1, 0))
    y.backward(dy)
    return [tensor.detach().float().cpu() for tensor in (y, x.grad, w.grad)]


def check_gpu(rank, ranks, store):
    torch.cuda.set_device(rank)
    numbers = torch.arange(16381)
    assert torch.equal((numbers.cuda() * 3 + 1).cpu(), numbers * 3 + 1)
    operands = small_integers(2, 8, 5, 7), small_integers(16, 8, 3, 2), small_integers(2, 16, 5, 6)
    a, b = small_integers(32, 40), small_integers(40, 24)
    for dtype in (torch.float32, torch.float16):
        on_gpu = convolve(*(operand.to("cuda", dtype) for operand in operands))
        assert all(map(torch.allclose, on_gpu, convolve(*operands)))
        assert torch.equal((a.to("cuda", dtype) @ b.to("cuda", dtype)).float().cpu(), a @ b)
    if ranks > 1:
        dist.init_process_group("nccl", f"file://{store}", rank=rank, world_size=ranks)
        values = torch.ones(1 << 20, device="cuda")
        dist.all_reduce(values)
        assert bool((values == ranks).all())
        dist.destroy_process_group()


if __name__ == "__main__":
    count = torch.cuda.device_count()
    with tempfile.TemporaryDirectory() as folder:
        if count > 1:
            torch.multiprocessing.spawn(check_gpu, (count, f"{folder}/store"), count)
        else:
            check_gpu(0, 1, None)
