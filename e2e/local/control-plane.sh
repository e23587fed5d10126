# shellcheck shell=bash
# The control plane: a bridge with no route out, the Kubernetes servers and DNS. It starts the nodes.

PKI=$STATE/pki

create_bridge() {
  ip link add br0 type bridge
  # Otherwise the bridge takes the address of one of its ports, and changes it as nodes join.
  ip link set br0 address 02:00:00:00:00:01 up
  ip address add "$CONTROL_PLANE_IP/24" dev br0
  ip route add "$SERVICE_RANGE" dev br0
}

create_credentials() {
  local options=(--cert-dir "$PKI" --apiserver-advertise-address "$CONTROL_PLANE_IP"
    --kubernetes-version "$(kubelet --version | cut -d' ' -f2)")
  kubeadm init phase certs all "${options[@]}"
  kubeadm init phase kubeconfig super-admin --kubeconfig-dir "$PKI" "${options[@]}"
  mv "$PKI/super-admin.conf" "$KUBECONFIG"
}

start_api_server() {
  mkdir /run/etcd
  # The history of the benchmarks' tens of thousands of pods outgrows the usual 2 GiB between compactions.
  supervise etcd etcd --data-dir /run/etcd --quota-backend-bytes $((8 << 30))
  supervise api kube-apiserver --etcd-servers http://127.0.0.1:2379 \
    --advertise-address "$CONTROL_PLANE_IP" --service-cluster-ip-range "$SERVICE_RANGE" \
    --authorization-mode RBAC --allow-privileged --client-ca-file "$PKI/ca.crt" \
    --enable-admission-plugins OwnerReferencesPermissionEnforcement \
    --tls-cert-file "$PKI/apiserver.crt" --tls-private-key-file "$PKI/apiserver.key" \
    --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file "$PKI/sa.pub" --service-account-signing-key-file "$PKI/sa.key" \
    --kubelet-preferred-address-types InternalIP \
    --kubelet-client-certificate "$PKI/apiserver-kubelet-client.crt" \
    --kubelet-client-key "$PKI/apiserver-kubelet-client.key"
  wait_for 180 "the API server" kubectl get --raw /readyz
}

# With leader election, as in a usual cluster, they restart with fresh caches and timers after an API server outage.
start_controllers() {
  local options=(--kubeconfig "$KUBECONFIG" --secure-port 0)
  supervise controller-manager kube-controller-manager "${options[@]}" \
    --root-ca-file "$PKI/ca.crt" --service-account-private-key-file "$PKI/sa.key" \
    --flex-volume-plugin-dir /run/volume-plugins
  supervise scheduler kube-scheduler "${options[@]}"
}

start_provisioner() {
  supervise provisioner "$PARTS/provisioner" claims "$STATE/shared/volumes"
  supervise volume-deleter "$PARTS/provisioner" volumes "$STATE/shared/volumes"
}

start_dns() {
  cat >/run/Corefile <<EOT
.:53 {
  bind $CONTROL_PLANE_IP
  kubernetes cluster.local in-addr.arpa {
    kubeconfig "$KUBECONFIG" kubernetes-super-admin@kubernetes
    pods insecure
  }
}
EOT
  supervise dns coredns -conf /run/Corefile
}

# start_service_proxy DAEMON_NAME NODE_NAME
start_service_proxy() {
  supervise "$1" kube-proxy --kubeconfig "$KUBECONFIG" --hostname-override "$2" --proxy-mode nftables \
    --cluster-cidr "$POD_RANGE" --conntrack-max-per-core 0 --oom-score-adj 0
}

start_node() {
  ip netns add "node$1"
  ip link add "veth$1" type veth peer name eth0 netns "node$1"
  ip link set "veth$1" master br0 up
  ip route add "$(node_pod_range "$1")" via "$(node_ip "$1")"
  nsenter --net="/run/netns/node$1" "$PARTS/boot" enter "node$1" >"$STATE/log/node$1" 2>&1 &
}

run_control_plane() {
  local node
  create_bridge
  create_credentials
  for node in $(node_numbers); do start_node "$node"; done
  start_api_server
  # Without nodes nothing here may need the API server any more: `wipe` can stop it as soon as it is ready.
  if has_nodes; then
    kubectl create clusterrolebinding kubelet-api --clusterrole system:kubelet-api-admin \
      --user kube-apiserver-kubelet-client
    start_controllers
    start_provisioner
    start_dns
    # Makes Service addresses work under `exec`. The proxy insists on being some node.
    start_service_proxy proxy node1
  fi
  wait
}
