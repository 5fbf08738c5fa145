import networkx as nx
import numpy as np
import pytest

from geomlens.ranges.cholesky import Cholesky, Springs
from geomlens.ranges.connectivity import joined_by
from geomlens.ranges.dissection import Dissection
from geomlens.ranges.network import Network
from range_cases import jittered, measured


@pytest.mark.parametrize("shape", [(150,), (14, 12), (6, 5, 5)])
def test_the_factors_solve_and_invert_as_dense_algebra_does(shape):
    rng = np.random.default_rng(0)
    points = jittered(shape, rng)
    table = measured(points, 2.0, rng).table
    first, second = (table[end].to_numpy(np.int32) for end in ("source", "target"))
    network = Network(len(points), first, second, table["distance"].to_numpy())
    directions = network.steps(points) / network.lengths[:, None]
    weights, free = rng.uniform(0.5, 2, len(network)), rng.random(len(points)) > 0.1
    springs = Springs(directions, weights, np.zeros(len(network)), free, 0.01)
    factors = Cholesky(Dissection(network, points, free), springs)

    slopes = np.zeros((len(network), *points.shape))
    slopes[np.arange(len(network)), first] = directions
    slopes[np.arange(len(network)), second] = -directions
    slopes = slopes[:, free].reshape(len(network), -1)
    inverse = np.linalg.inv(slopes.T * weights @ slopes + 0.01 * np.eye(slopes.shape[1]))
    forces = rng.normal(size=points.shape)
    assert factors.solve(forces)[free].ravel() == pytest.approx(inverse @ forces[free].ravel())
    of_points, of_rows = factors.covariances()
    blocks = inverse.reshape(free.sum(), len(shape), free.sum(), len(shape))
    assert of_points[free] == pytest.approx(np.einsum("aiaj->aij", blocks))
    assert of_rows == pytest.approx(np.sum(slopes @ inverse * slopes, axis=1))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("paths", [2, 3, 4])
def test_points_are_joined_to_anchors_as_a_maximum_flow_says(seed, paths):
    graph = nx.random_geometric_graph(45, 0.24, seed=seed)
    first, second = np.array(graph.edges, np.int32).T.copy()
    anchors = np.arange(45) < 5
    found = joined_by(Network(45, first, second, np.ones(len(first))), paths, anchors)
    graph.add_edges_from(("ground", anchor) for anchor in range(5))
    flows = [nx.node_connectivity(graph, point, "ground") for point in range(5, 45)]
    assert found[5:].tolist() == [flow >= paths for flow in flows]
