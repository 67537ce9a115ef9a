"""PyTorch's graph writer."""

import torch
from torch import nn
from torch.utils.tensorboard import SummaryWriter


def add_graph(out):
    model = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(4 * 6 * 6, 10))
    with SummaryWriter(out) as writer:
        writer.add_graph(model, torch.zeros(2, 1, 8, 8))
