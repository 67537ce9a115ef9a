"""A small transformer whose loop also writes a log."""

import time

import torch
from clocked import steps
from torch import nn

LAYERS, LOG_SECONDS = 6, 0
layer = nn.TransformerEncoderLayer(128, 4, 512, dropout=0, batch_first=True)
model = nn.TransformerEncoder(layer, LAYERS, enable_nested_tensor=False)
optimizer = torch.optim.AdamW(model.parameters())


def batches():
    while True:
        time.sleep(LOG_SECONDS)
        yield torch.randn(2, 24, 128)


for x in steps(batches(), "torch"):
    optimizer.zero_grad()
    (model(x) - x).square().mean().backward()
    optimizer.step()
