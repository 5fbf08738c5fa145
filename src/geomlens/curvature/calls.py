"""How a user asks for each measure by itself."""

from geomlens.core.options import call, option

_FUNCTIONS = {
    "ollivier": "ollivier_ricci",
    "forman": "forman_ricci",
    "growth": "growth_score",
    "delta": "gromov_delta",
}


def measuring_call(method: str) -> str:
    return call(_FUNCTIONS[method], f"curvature {option('method', method)}")
