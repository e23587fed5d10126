# shellcheck shell=bash
# Builds images without Docker. An image is a folder in the layout of `docker save`, whose layers are
# links to uncompressed tars, so that images share them and nothing is compressed just to be unpacked.

PAUSE_IMAGE=localhost/pause:1
OPERATOR_REPOSITORY=localhost/spark-standalone-operator
PAUSE=$CACHE/images/pause-$(short_hash <"$PARTS/images.sh")

# pack_layer ROOT FOLDER: writes FOLDER/layer.tar and its digest. Equal files give an equal digest.
pack_layer() {
  tar -c -C "$1" --sort=name --mtime=@946684800 --numeric-owner --owner=0 --group=0 . |
    tee "$2/layer.tar" | sha256sum | cut -d' ' -f1 >"$2/layer.sha256"
}

# describe_image FOLDER NAME CONFIG_JSON LAYER_FOLDER...
describe_image() {
  local folder=$1 name=$2 config=$3 layer digest files='' digests='' architecture
  shift 3
  for layer; do
    digest=$(<"$layer/layer.sha256")
    ln -s "$layer/layer.tar" "$folder/$digest.layer"
    files+=,\"$digest.layer\"
    digests+=,\"sha256:$digest\"
  done
  architecture=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  printf '{"os": "linux", "architecture": "%s", "config": %s, "rootfs": {"type": "layers", "diff_ids": [%s]}}\n' \
    "$architecture" "$config" "${digests#,}" >"$folder/config.json"
  printf '[{"Config": "config.json", "RepoTags": ["%s"], "Layers": [%s]}]\n' "$name" "${files#,}" >"$folder/manifest.json"
  echo "$name" >"$folder/name"
}

image_archive() { (cd "$1" && tar -c --dereference manifest.json config.json -- *.layer); }

# program_image FOLDER NAME PROGRAM ENTRY_POINT [CMD_JSON]: one program and the libraries it loads.
program_image() {
  local folder=$1 name=$2 program=$3 entry_point=$4 arguments=${5:-[]} library library_path=''
  install -D "$program" "root$entry_point"
  for library in $(ldd "$program" | grep -o '/[^ ]*'); do
    install -D "$library" "root$library"
    # The image has no ld.so.cache, so the loader would miss a directory that only ld.so.conf names.
    library_path+=:${library%/*}
  done
  pack_layer root "$folder"
  describe_image "$folder" "$name" \
    "{\"User\": \"65532:65532\", \"Entrypoint\": [\"$entry_point\"], \"Cmd\": $arguments,
      \"Env\": [\"LD_LIBRARY_PATH=${library_path#:}\"]}" "$folder"
}

# assemble_operator_image DIRECTORY NAME PROGRAM: the operator, and the launchers beside it. Version 0.1.0 has none.
assemble_operator_image() {
  mkdir -p root
  [[ ! -d ${3%/*}/launchers ]] || cp -R "${3%/*}/launchers" root/
  chmod -R a+rX root
  program_image "$@" /spark-standalone
}

build_pause_image() { cached "$PAUSE" program_image "$PAUSE_IMAGE" "$(command -v sleep)" /sleep '["infinity"]'; }

# Sets OPERATOR to the image's directory and OPERATOR_TAG to its tag, which changes with the program and its launchers.
build_operator_image() {
  local program
  [[ -f $1 && -x $1 ]] || die "$1 is not a program: build it with 'make build'"
  [[ $(uname -s) == Linux ]] || die "only Linux builds a program that can run in the image: use the Dockerfile"
  program=$(realpath "$1")
  # The letter keeps Helm from reading a tag of digits as a number.
  OPERATOR_TAG=b$(shopt -s nullglob && cat "$program" "${program%/*}"/launchers/* "$PARTS/images.sh" | short_hash)
  OPERATOR=$CACHE/images/operator-$OPERATOR_TAG
  cached "$OPERATOR" assemble_operator_image "$OPERATOR_REPOSITORY:$OPERATOR_TAG" "$program"
  find "$CACHE/images" -maxdepth 1 -name 'operator-*' ! -path "$OPERATOR" -mmin +60 -exec rm -rf {} +
}

# push_image FOLDER REFERENCE
push_image() {
  image_archive "$1" >"$1/archive.tar"
  "$CLIENTS/bin/crane" push "$1/archive.tar" "$2"
  rm "$1/archive.tar"
}

import_on_node() {
  local node=$1 image=$2 name record
  name=$(<"$image/name")
  record=$(node_store "$node")/imported/$(short_hash <<<"$name")
  if cmp -s "$image/config.json" "$record" && [[ $(node_ctr "$node" images list --quiet "name==$name") ]]; then
    return
  fi
  say "importing $name on node$node"
  rm -f "$record"
  image_archive "$image" | node_ctr "$node" images import - >/dev/null
  install -D -m 644 "$image/config.json" "$record"
}

# Gives the image in a folder to every node that lacks it.
import_image() {
  local node imports=()
  for node in $(node_numbers); do
    import_on_node "$node" "$1" &
    imports+=($!)
  done
  wait_all "${imports[@]}"
}
