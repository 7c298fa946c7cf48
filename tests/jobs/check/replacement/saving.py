"""A worker's job. Scripting needs the models in a module that has a name, which a job's own file lacks."""

import importlib
import os
import sys
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # An exporter may import onnxruntime.
sys.path.append(str(Path(__file__).parent))
save = importlib.import_module("models").save
