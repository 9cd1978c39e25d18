"""The keys of a service, from the schema of compose-go 2.15."""

from __future__ import annotations

from containerize.formats.shapes import ANY, MAPPING, VALUE, VALUES, Schema, Shape, each

COMPOSE = Schema(
    engine="Compose",
    in_place_of={
        "args": "command",
        "cmd": "command",
        "device": "devices",
        "env": "environment",
        "gpu": "gpus",
        "ipc_mode": "ipc",
        "memlock": "ulimits.memlock",
        "memory": "mem_limit",
        "name": "container_name",
        "net": "network_mode",
        "network": "network_mode",
        "requests": "reservations",
        "workdir": "working_dir",
    },
    takes_null=False,
)

_ASSIGNMENTS = Shape(items=VALUE, keys={})
_ONE_OR_MORE = Shape(value=True, items=VALUE)


def _short_or_long(keys: str) -> Shape:
    return Shape(items=Shape(value=True, keys=each(keys, ANY)))


# The reader of a request has its own words for a wrong count or device_ids.
_REQUEST = Shape(keys={"capabilities": VALUES, "driver": VALUE, **each("count device_ids options", ANY)})
_RESERVATIONS = Shape(
    keys={
        "devices": Shape(items=_REQUEST),
        "generic_resources": Shape(items=MAPPING),
        **each("cpus memory", VALUE),
    }
)
_RESOURCES = Shape(
    keys={"limits": Shape(keys=each("cpus memory pids", VALUE)), "reservations": _RESERVATIONS}
)
_DEPLOY = {
    "resources": _RESOURCES,
    "labels": _ASSIGNMENTS,
    **each("mode endpoint_mode replicas", VALUE),
    **each("rollback_config update_config restart_policy placement", MAPPING),
}
_BUILD = each(
    "additional_contexts args cache_from cache_to context dockerfile dockerfile_inline entitlements "
    "extra_hosts isolation labels network no_cache no_cache_filter platforms privileged provenance pull "
    "sbom secrets shm_size ssh tags target ulimits",
    ANY,
)
SERVICE = Shape(
    keys={
        **each(
            "attach cgroup cgroup_parent container_name cpu_count cpu_percent cpu_period cpu_quota "
            "cpu_rt_period cpu_rt_runtime cpu_shares cpus cpuset domainname hostname image init ipc "
            "isolation mac_address mem_limit mem_reservation mem_swappiness memswap_limit network_mode "
            "oom_kill_disable oom_score_adj pid pids_limit platform privileged pull_policy "
            "pull_refresh_after read_only restart runtime scale shm_size stdin_open stop_grace_period "
            "stop_signal tty use_api_socket user userns_mode uts working_dir",
            VALUE,
        ),
        **each(
            "cap_add cap_drop device_cgroup_rules dns_opt expose external_links group_add links profiles "
            "security_opt volumes_from",
            VALUES,
        ),
        **each("annotations depends_on environment extra_hosts labels models networks sysctls", _ASSIGNMENTS),
        **each("command dns dns_search entrypoint label_file tmpfs", _ONE_OR_MORE),
        **each("blkio_config credential_spec provider storage_opt ulimits", MAPPING),
        **each("develop env_file extends post_start pre_start pre_stop", ANY),
        **each("configs secrets", _short_or_long("source target uid gid mode")),
        "build": Shape(value=True, keys=_BUILD),
        "deploy": Shape(value=True, keys=_DEPLOY),  # it may be empty
        "devices": _short_or_long("source target permissions"),
        "gpus": Shape(value=True, items=MAPPING),
        "healthcheck": Shape(
            keys=each("disable interval retries start_interval start_period test timeout", ANY)
        ),
        "logging": Shape(keys=each("driver options", ANY)),
        "ports": _short_or_long("app_protocol host_ip mode name protocol published target"),
        "volumes": _short_or_long("bind consistency image read_only source target tmpfs type volume"),
    }
)
PROJECT_KEYS = (
    "configs",
    "include",
    "models",
    "name",
    "networks",
    "secrets",
    "services",
    "version",
    "volumes",
)
