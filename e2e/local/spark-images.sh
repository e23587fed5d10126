# shellcheck shell=bash
# Spark images laid out like apache/spark: one layer each for the system, Java and Spark.
# A tag is a Spark version with an optional Java version: 4.3.0 or 4.3.0-java25.

SPARK_VERSIONS=(4.3.0 3.5.10)
declare -A JAVA_RELEASES=([11]=11.0.30 [17]=17.0.18 [21]=21.0.10 [25]=25.0.2)
BASE_PACKAGES=(
  base-files base-passwd bash dash coreutils findutils grep gzip hostname libc-bin libnss-wrapper mawk netbase
  procps python3 sed tar tini tzdata util-linux
)

SPARK_RECIPE=$(cat "$PARTS/spark-images.sh" - <<<"${CLIENTS##*/}" | short_hash)
SPARK_BASE=$CACHE/images/spark-base-$SPARK_RECIPE

spark_image_folder() { echo "$CACHE/images/spark-$1-$SPARK_RECIPE"; }

# Does the little that the packages' install scripts would have done.
configure_system() {
  cp root/usr/share/base-passwd/passwd.master root/etc/passwd
  cp root/usr/share/base-passwd/group.master root/etc/group
  echo 'spark:x:185:185::/nonexistent:/bin/sh' >>root/etc/passwd
  echo 'spark:x:185:' >>root/etc/group
  printf '%s\n' 'passwd: files' 'group: files' 'hosts: files dns' >root/etc/nsswitch.conf
  ln -s mawk root/usr/bin/awk
  ln -sf /usr/share/zoneinfo/Etc/UTC root/etc/localtime
  chroot root /sbin/ldconfig
  # The layer resets modification times, which would make the usual kind of bytecode look stale.
  chroot root /usr/bin/python3 -m compileall -q --invalidation-mode unchecked-hash /usr/lib
}

# Prints the Java version of a tag. Without a suffix it is the one in the same tag of apache/spark.
get_java_version() {
  case $1 in
    *-java*) echo "${1##*-java}" ;;
    3.*) echo 11 ;;
    *) echo 21 ;;
  esac
}

# build_java_layer DIRECTORY JAVA_VERSION
build_java_layer() {
  local java_home=root/opt/java/openjdk jdk=$PWD/env/lib/jvm modules
  conda_environment "$PWD" "openjdk=${JAVA_RELEASES[$2]}"
  if [[ -d $jdk/jmods ]]; then
    modules=$("$jdk/bin/java" --list-modules | cut -d@ -f1 |
      grep -vE '^jdk\.(jlink|jpackage|javadoc|jshell|hotspot|aot|internal\.vm\.compiler|graal)' | paste -sd,)
    "$jdk/bin/jlink" --add-modules "$modules" --no-header-files --no-man-pages --output "$java_home"
  else
    # jlink needs the jmods directory, which the Java 25 package omits.
    mkdir -p "$java_home"
    cp -a "$jdk"/{bin,conf,lib,release} "$java_home/"
    rm -f "$java_home"/lib/{src.zip,server/classes_*.jsa}
  fi
  # conda-forge's Java expects this C++ runtime and zlib, which may be newer than the system's.
  cp --dereference env/lib/{libstdc++.so.6,libgcc_s.so.1,libz.so.1} "$java_home/lib/"
  # A JDK ships a default CDS archive since Java 12.
  (($2 < 12)) || "$java_home/bin/java" -Xshare:dump
  pack_layer root "$1"
}

build_spark_base() {
  unpack_debian root "${BASE_PACKAGES[@]}"
  configure_system
  mkdir -p root/opt
  printf '#!/bin/bash\nexec "$@"\n' >root/opt/entrypoint.sh
  chmod +x root/opt/entrypoint.sh
  pack_layer root "$1"
}

# PyPI's source archive of pyspark holds a whole Spark, except for the examples jar.
unpack_spark() {
  local home=root/opt/spark source=pyspark-$1
  "$CLIENTS/env/bin/python" -m pip download --no-deps --no-build-isolation --no-cache-dir "pyspark==$1"
  tar -xzf "$source.tar.gz"
  mkdir -p "$home"/{examples/src/main,python,work-dir}
  mv "$source"/deps/{bin,data,jars,sbin} "$home/"
  mv "$source/deps/examples" "$home/examples/src/main/python"
  mv "$source"/{lib,pyspark} "$home/python/"
  touch "$home/RELEASE"
  chmod -R u=rwX,go=rX root
  chmod +x "$home"/{bin,sbin}/*
  chmod 777 "$home/work-dir"
}

# build_spark_layer DIRECTORY SPARK_VERSION
build_spark_layer() {
  unpack_spark "$2"
  pack_layer root "$1"
}

# assemble_spark_image DIRECTORY TAG
assemble_spark_image() {
  local spark_version=${2%-java*} java_version spark_layer java_layer
  java_version=$(get_java_version "$2")
  spark_layer=$CACHE/images/spark-layer-$spark_version-$SPARK_RECIPE
  java_layer=$CACHE/images/java-layer-$java_version-$SPARK_RECIPE
  cached "$spark_layer" build_spark_layer "$spark_version"
  cached "$java_layer" build_java_layer "$java_version"
  cached "$SPARK_BASE" build_spark_base
  # `e2e/client-tools unpack-spark` reads this link.
  ln -s "$spark_layer/layer.tar" "$1/"
  # Java is the top layer, so that a node unpacks Spark once for all Java versions.
  describe_image "$1" "localhost/spark:$2" '{
    "User": "185", "WorkingDir": "/opt/spark/work-dir", "Entrypoint": ["/opt/entrypoint.sh"],
    "Env": ["SPARK_HOME=/opt/spark", "JAVA_HOME=/opt/java/openjdk", "LANG=C.UTF-8",
      "PATH=/opt/java/openjdk/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"]}' \
    "$SPARK_BASE" "$spark_layer" "$java_layer"
}

build_spark_image() {
  [[ $1 =~ ^[0-9]+\.[0-9]+\.[0-9]+(\.dev[0-9]+)?(-java[0-9]+)?$ ]] ||
    die "'$1' is not a tag such as ${SPARK_VERSIONS[0]} or ${SPARK_VERSIONS[0]}-java25"
  [[ ${JAVA_RELEASES[$(get_java_version "$1")]:-} ]] ||
    die "the Java version in '$1' must be one of: ${!JAVA_RELEASES[*]}"
  install_clients
  cached "$(spark_image_folder "$1")" assemble_spark_image "$1"
}
