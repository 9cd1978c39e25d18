"""Fields of a pod that the API server refuses. The names are those of Kubernetes 1.34."""

from __future__ import annotations

import re
from collections.abc import Iterator

from containerize.errors import suggest
from containerize.formats.faults import INVALID_VALUE, MISSPELT_SETTING, cause_of_setting
from containerize.formats.k8s.pods import PodContainer
from containerize.formats.shapes import ANY, MAPPING, VALUE, VALUES, Schema, Shape, each, slips
from containerize.model.finding import Fault, Label
from containerize.model.names import SHM_PATH

_KUBERNETES = Schema(
    engine="Kubernetes",
    in_place_of={"cmd": "command", "environment": "env", "reservations": "requests", "size": "sizeLimit"},
    takes_null=True,
)
_NOT_OURS_TO_REPORT = r"^(?:cpu|memory|ephemeral-storage|hugepages-.*|[A-Z_]{4,})$|(?i:gpu|mig)"
_OBJECTS = Shape(items=MAPPING)
_MOUNT = each("mountPath mountPropagation name readOnly recursiveReadOnly subPath subPathExpr", VALUE)
_PROBE = Shape(
    keys={
        **each("exec grpc httpGet tcpSocket", MAPPING),
        **each(
            "failureThreshold initialDelaySeconds periodSeconds successThreshold "
            "terminationGracePeriodSeconds timeoutSeconds",
            VALUE,
        ),
    }
)
_SECURITY = each(
    "allowPrivilegeEscalation appArmorProfile capabilities privileged procMount readOnlyRootFilesystem "
    "runAsGroup runAsNonRoot runAsUser seLinuxOptions seccompProfile windowsOptions",
    ANY,
)
_SOURCE = Shape(keys=each("configMapKeyRef fieldRef fileKeyRef resourceFieldRef secretKeyRef", MAPPING))
_CONTAINER = Shape(
    keys={
        **each(
            "image imagePullPolicy name restartPolicy stdin stdinOnce terminationMessagePath "
            "terminationMessagePolicy tty workingDir",
            VALUE,
        ),
        **each("args command", VALUES),
        **each("livenessProbe readinessProbe startupProbe", _PROBE),
        "lifecycle": Shape(keys=each("postStart preStop stopSignal", ANY)),
        "securityContext": Shape(keys=_SECURITY),
        "ports": Shape(items=Shape(keys=each("containerPort hostIP hostPort name protocol", VALUE))),
        **each("envFrom resizePolicy restartPolicyRules volumeDevices", _OBJECTS),
        "env": Shape(items=Shape(keys={"name": VALUE, "value": VALUE, "valueFrom": _SOURCE})),
        "resources": Shape(keys={"limits": MAPPING, "requests": MAPPING, "claims": _OBJECTS}),
        "volumeMounts": Shape(items=Shape(keys=_MOUNT)),
    }
)
_VOLUME = {
    **each(
        "awsElasticBlockStore azureDisk azureFile cephfs cinder configMap csi downwardAPI ephemeral fc "
        "flexVolume flocker gcePersistentDisk gitRepo glusterfs hostPath image iscsi nfs "
        "persistentVolumeClaim photonPersistentDisk portworxVolume projected quobyte rbd scaleIO secret "
        "storageos vsphereVolume",
        MAPPING,
    ),
    "name": VALUE,
    "emptyDir": Shape(keys=each("medium sizeLimit", VALUE)),
}
_POD = Shape(
    keys={
        **each(
            "activeDeadlineSeconds automountServiceAccountToken dnsPolicy enableServiceLinks hostIPC "
            "hostNetwork hostPID hostUsers hostname hostnameOverride nodeName preemptionPolicy priority "
            "priorityClassName restartPolicy runtimeClassName schedulerName serviceAccount "
            "serviceAccountName setHostnameAsFQDN shareProcessNamespace subdomain "
            "terminationGracePeriodSeconds",
            VALUE,
        ),
        **each("affinity dnsConfig nodeSelector os overhead resources securityContext", MAPPING),
        **each(
            "ephemeralContainers hostAliases imagePullSecrets initContainers readinessGates resourceClaims "
            "schedulingGates topologySpreadConstraints",
            _OBJECTS,
        ),
        "tolerations": Shape(items=Shape(keys=each("effect key operator tolerationSeconds value", VALUE))),
        "containers": ANY,  # each is judged as a workload of its own
        "volumes": Shape(items=Shape(keys=_VOLUME)),
    }
)


def refused_fields(found: PodContainer, reported: list[Fault]) -> Iterator[Fault]:
    """Those that hold no fault of `reported`, whose words are more to the point."""
    around = {"the container": _CONTAINER, "the pod's spec": _POD}
    places = [fault.labels[0].span for fault in reported if fault.rule == "gpu-request-invalid"]
    is_sound = True
    for node, shape in ((found.container, _CONTAINER), (found.pod, _POD)):
        for path, fault in slips(node, shape, _KUBERNETES, around):
            is_sound = False
            written = node.entry_span(path[0])
            if not (written and any(at and written.start <= at.start < written.end for at in places)):
                # Only kubectl has an unknown field refused. Other clients lose it, which a job may survive.
                may_run = fault.rule == "misspelt-setting" and fault.cause == "syntax"
                yield fault._replace(severity="warning") if may_run else fault
    if is_sound:
        yield from _mounts_without_volumes(found)
        yield from _unknown_resources(found)


def _unknown_resources(found: PodContainer) -> Iterator[Fault]:
    """Any but the standard ones needs a domain. A misspelt GPU has a rule of its own."""
    for part in ("limits", "requests"):
        for name, pair in found.container["resources"][part].entries.items():
            if re.fullmatch(r"[A-Za-z_-]+", name) and not re.search(_NOT_OURS_TO_REPORT, name):
                yield MISSPELT_SETTING.error(
                    f"will be refused: Kubernetes has no resource {name}",
                    at=Label(pair.key.span),
                    help=suggest(name, ("cpu", "memory", "ephemeral-storage")),
                    cause=cause_of_setting(name),
                )
                return


def _mounts_without_volumes(found: PodContainer) -> Iterator[Fault]:
    claims = found.document["spec"]["volumeClaimTemplates"].items
    names = [node["name"].text for node in (*found.pod["volumes"].items, *(c["metadata"] for c in claims))]
    if not all(name and "$" not in name for name in names) or found.pod["volumes"].text:
        return
    for mount in found.container["volumeMounts"].items:
        name = mount["name"].text
        is_shm = mount["mountPath"].text == SHM_PATH  # which has a rule of its own
        if name and name not in names and "$" not in name and not is_shm:
            # No error: an overlay or a webhook may add the volume.
            yield INVALID_VALUE.warning(
                f"will be refused: its pod has no volume {name}",
                at=Label(mount.entry_span("name")),
                help="add it to the pod's volumes, or write the name of one of them",
            )
