"""The public interface, reached as ``driftrl.NAME``. All else may change between releases."""

from driftrl import bounds, parts
from driftrl.agents.recipes.registry import pairing
from driftrl.core.errors import ConvergenceError, InputError
from driftrl.envs.driven.building import env_from_system
from driftrl.envs.environment import Environment
from driftrl.envs.functional import env_from_function, env_from_trace
from driftrl.envs.registry import make_env
from driftrl.evaluation.compare import compare
from driftrl.evaluation.diagnosis import Diagnosis
from driftrl.evaluation.results import Results
from driftrl.io.trace import read_trace
from driftrl.live.agent import Agent, load_agent
from driftrl.live.conformance import check_agent
from driftrl.live.control.controller import Controller, load_controller
from driftrl.live.control.units import Decision
from driftrl.live.factory import make_agent
from driftrl.live.fitting import fit
from driftrl.mdp.diameter import diameter
from driftrl.mdp.model import MDP
from driftrl.mdp.solver import Solution, solve
from driftrl.report.printing import diagnosis_figure, latex_table, regret_figure, sweep_figure
from driftrl.report.writing import write_report
from driftrl.studies.papers import paper_study
from driftrl.studies.results import StudyResults, load_results
from driftrl.studies.runner import run_study
from driftrl.systems.bins import Bins
from driftrl.systems.system import System

__all__ = [
    "MDP",
    "Agent",
    "Bins",
    "Controller",
    "ConvergenceError",
    "Decision",
    "Diagnosis",
    "Environment",
    "InputError",
    "Results",
    "Solution",
    "StudyResults",
    "System",
    "bounds",
    "check_agent",
    "compare",
    "diagnosis_figure",
    "diameter",
    "env_from_function",
    "env_from_system",
    "env_from_trace",
    "fit",
    "latex_table",
    "load_agent",
    "load_controller",
    "load_results",
    "make_agent",
    "make_env",
    "pairing",
    "paper_study",
    "parts",
    "read_trace",
    "regret_figure",
    "run_study",
    "solve",
    "sweep_figure",
    "write_report",
]
