"""Sleeps as PyTorch ops."""

import torch


class planted(torch.autograd.Function):  # Its name is that of its op.
    @staticmethod
    def forward(context, tensor, sleep):
        return sleep(tensor.clone())

    @staticmethod
    def backward(context, gradient):
        return gradient, None
