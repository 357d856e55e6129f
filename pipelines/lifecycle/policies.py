"""The retention policy that a workspace's project gives each feed."""

from collections.abc import Callable
from dataclasses import replace

from landing_zone.policies import RetentionPolicy
from landing_zone.request import KEYS_SUFFIX
from pipelines.landing.contract import Contracts
from pipelines.models.listing import feed_readers
from pipelines.workspace import Workspace


def retention_policies(
    workspace: Workspace, days: int | None = None
) -> Callable[[str], RetentionPolicy]:
    """The models that read a feed are among its consumers. `days` overrides every feed's own."""
    contracts, project = Contracts(workspace), workspace.project
    readers = feed_readers(workspace, project) if project else {}

    def policy_of(name: str) -> RetentionPolicy:
        policy = contracts.of(name).policies.retention.policy
        models = readers.get(name.removesuffix(KEYS_SUFFIX), ())
        policy = replace(policy, consumers=(*policy.consumers, *models))
        return policy if days is None else replace(policy, days=days)

    return policy_of
