# shellcheck shell=bash
# Says, before anything is downloaded, why this machine cannot host the cluster.

preflight() {
  local missing=() program
  if [[ $(uname -s) == Linux ]]; then
    ((EUID == 0)) || missing+=("root, for namespaces, mounts and cgroups")
    for program in unshare nsenter flock setsid; do have $program || missing+=("$program, from util-linux"); done
    [[ -e $SERVERS/.complete && -e $CLIENTS/.complete ]] || conda_client >/dev/null ||
      missing+=("a conda client on PATH: micromamba, mamba or conda")
    have apt-get || missing+=("apt-get, as on Debian and Ubuntu")
    # Each node mounts its own folders over these.
    case $CACHE in
      /mnt/* | /run/* | /var/lib/* | /var/log/*)
        missing+=("a cache outside /mnt, /run, /var/lib and /var/log: set SPARK_STANDALONE_CACHE")
        ;;
    esac
  else
    missing+=("Linux")
  fi
  ((${#missing[@]})) || return 0
  say "this machine cannot host the local cluster. It needs:"
  printf '  - %s\n' "${missing[@]}" >&2
  echo "To use a cluster of your own instead, see docs/testing.md:
  make e2e KUBECONFIG=... E2E_SPARK_IMAGE=... E2E_SPARK3_IMAGE=... E2E_OPERATOR_IMAGE=..." >&2
  exit 1
}
