"""A Ray cluster of two nodes on this machine, which talks on loopback only."""

import os
import tempfile
from contextlib import contextmanager
from unittest.mock import patch

# Ray reads these on import. The first makes it use 127.0.0.1 and not look for a route out.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

from ray._private.node import Node
from ray.cluster_utils import Cluster

NODE = {"num_cpus": 1, "node_ip_address": "127.0.0.1"}


@contextmanager
def two_nodes():
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.dict(os.environ, RAY_TMPDIR=folder, RAY_AUTH_TOKEN=os.urandom(32).hex()),
        # Even with the dashboard and usage statistics off, this process asks cloud metadata hosts.
        patch.object(Node, "start_api_server"),
    ):
        cluster = Cluster()
        try:
            cluster.add_node(**NODE, include_dashboard=False, no_monitor=True)
            cluster.add_node(**NODE)
            yield cluster
        finally:
            cluster.shutdown()
