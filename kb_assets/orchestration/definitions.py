"""A project's assets, jobs and resources."""

import warnings
from functools import cache

import dagster as dg

from kb_assets.config import KnowledgeBase, Project, load
from kb_assets.config.storage import Cluster
from kb_assets.model.reporting import Reporter
from kb_assets.orchestration.assets import assets_of
from kb_assets.orchestration.names import io_manager_key, job_name, keys_of, resource_key
from kb_assets.orchestration.operations import gc_schedule, operation_jobs
from kb_assets.orchestration.resources import context_resource, io_manager_of
from kb_assets.orchestration.schedules import schedules_of
from kb_assets.orchestration.sensors import sensors_of

# Dagster repeats this each time it copies a partitioned check, which every gate is.
warnings.filterwarnings("ignore", "Specifying a partitions_def on an AssetCheckSpec", dg.PreviewWarning)


def definitions_of(
    project: Project, reporter: Reporter | None = None, *, on_worker: bool = False
) -> dg.Definitions:
    each_base = (
        _definitions(project, base, reporter, on_worker) for base in project.knowledge_bases.values()
    )
    return dg.Definitions.merge(*each_base, dg.Definitions(schedules=[gc_schedule(project)]))


def _definitions(
    project: Project, base: KnowledgeBase, reporter: Reporter | None, on_worker: bool
) -> dg.Definitions:
    refresh = dg.define_asset_job(
        job_name(base.name),
        dg.AssetSelection.assets(*sorted(keys_of(base.editions.values()))),
        description=f"Refreshes one edition of {base.name}, and promotes it if the gates pass.",
        executor_def=_executor(project.edition().cluster),
    )
    return dg.Definitions(
        assets=list(assets_of(base)),
        jobs=[refresh, *operation_jobs(project, base)],
        schedules=list(schedules_of(base)),
        sensors=list(sensors_of(project, base, refresh)),
        resources={
            resource_key(base.name): context_resource(project, base, reporter, on_worker=on_worker),
            io_manager_key(base.name): io_manager_of(project.edition(base.name)),
        },
    )


@cache
def _executor(cluster: Cluster | None) -> dg.ExecutorDefinition:
    """Stages fill the cores themselves, so a process for each step would add only its start-up time."""
    if cluster is None:
        return dg.in_process_executor

    # It has no config, since Dagster would store the broker's password with every run.
    @dg.executor
    def shards_on_workers(_: dg.InitExecutorContext) -> dg.Executor:
        from kb_assets.orchestration.cluster.executor import ShardExecutor

        return ShardExecutor(cluster)

    return shards_on_workers


@dg.definitions
def defs() -> dg.Definitions:
    project = load()
    executor = _executor(project.edition().cluster)
    return dg.Definitions.merge(definitions_of(project), dg.Definitions(executor=executor))
