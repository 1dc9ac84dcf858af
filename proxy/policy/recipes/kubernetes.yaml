# For Kubernetes servers: agents look at the cluster, and people change it. Remove the names that your server lacks.
#
# Gaps:
# - A manifest is not read, so it can name any namespace or kind. That is why every change waits for a person.
# - Logs, ConfigMaps and a pod's settings can hold secrets too.
# - Roles in the cluster are the stronger control. Give the server a service account with the view role, and no more than it needs.
version: "1"
description: Kubernetes
default: deny
classify_by: arguments
hide: [configuration_view, kubectl_generic]

categories:
  read: {action: allow}
  other: {action: allow, rate_limit: {max: 30, window: minute, per: member}}
  write: {action: require_approval}
  execute: {action: require_approval}
  destructive: {action: require_approval}

signals:
  returns_secrets: {action: deny, reason: Secrets stay in the cluster.}

all_tools:
  when:
    - if: tool.category != "read" && given(args["namespace"]) && args["namespace"].trim().lowerAscii().startsWith("kube-")
      action: deny
      reason: Leave the cluster's own namespaces alone.

resources: {action: allow}
prompts: {action: allow}

tests:
  - {tool: pods_list, expect: allow}
  - {tool: resources_get, args: {apiVersion: apps/v1, kind: Deployment, name: shop, namespace: kube-system}, expect: allow}
  - {tool: resources_get, args: {apiVersion: v1, kind: Secret, name: shop}, expect: deny, rule: /signals/returns_secrets}
  - {tool: kubectl_get, args: {resourceType: "pods,secrets"}, expect: deny}
  - {tool: pods_exec, args: {name: shop, command: [ls, -l, /tmp]}, expect: allow}
  - {tool: pods_exec, args: {name: shop, command: [sh, -c, rm -rf /data]}, expect: require_approval}
  - {tool: pods_exec, args: {name: shop, command: [env]}, expect: deny}
  - {tool: pods_delete, args: {name: shop, namespace: default}, expect: require_approval}
  - {tool: pods_delete, args: {name: coredns, namespace: kube-system}, expect: deny}
  - {tool: configuration_view, expect: deny}
