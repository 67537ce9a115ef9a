"""Records logs for tests/logs/. Each case needs the producer, version and hardware in its name."""

from recording import runner
from recording.anonymize import ROOT

from tb_plugin_graphtrace.formats.annotations import FORMAT_VERSION

RECIPES = {
    "keras3.16-recurrent": "keras_cases.recurrent",
    "tf-keras2.22-lstm": "keras_cases.tf_keras_lstm",
    "keras3.16-attention": "keras_cases.attention",
    "tf2.22-custom-loop": "function_cases.custom_loop",
    "keras3.16-mirrored": "keras_cases.mirrored",
    "tf2.22-jit-compile": "function_cases.jit_compile",
    "keras3.16-nested": "keras_cases.nested",
    "tf-keras2.22-nested": "keras_cases.tf_keras_nested",
    "tf2.22-slow-input": "function_cases.slow_input",
    "tf2.22-retracing": "function_cases.retracing",
    "tf2.22-tiny-ops": "function_cases.tiny_ops",
    f"capture-format-{FORMAT_VERSION}": "capture_cases.current_format",
    "torch2.13-add-graph": "torch_cases.add_graph",
    "jax0.11-gpu-fed-from-host": "jax_cases.fed_from_host",
    "jax0.11-gpu-queued": "jax_cases.queued",
    "jax0.11-gpu-control-flow": "jax_cases.control_flow",
    "jax0.11-gpu-twins": "jax_cases.twins",
    "keras3.16-jax-gpu": "jax_cases.keras_callback",
}

if __name__ == "__main__":
    runner.main(__doc__, RECIPES, ROOT / "tests" / "logs")
