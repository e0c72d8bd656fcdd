"""A real NVFlare job to watch: three sites learn to tell three spirals apart."""

from trainwatch_widgets.demo.launch import Simulation, open_lab

__all__ = ["Simulation", "open_lab"]
