#!/bin/sh
# Installs the C library for `make install`: install.sh LIBRARY SONAME VERSION PREFIX DESTDIR
# The pkg-config and CMake files find the rest by their own place, so the tree can be moved.
set -eu
library=$1 soname=$2 version=$3 root=$5$4
here=$(dirname "$0")
file=$soname.$version

fill() {
    sed -e "s/@VERSION@/$version/" -e "s/@SONAME@/$soname/" "$here/${1##*/}.in" >"$root/$1"
    chmod 644 "$root/$1"
}

install -d "$root/include" "$root/lib/pkgconfig" "$root/lib/cmake/paimonidx"
install -m 644 "$here/../include/paimonidx.h" "$root/include"
install -m 755 -s "$library" "$root/lib/$file"
ln -sf "$file" "$root/lib/$soname"
ln -sf "$soname" "$root/lib/libpaimonidx.so"
fill lib/pkgconfig/paimonidx.pc
fill lib/cmake/paimonidx/paimonidxConfig.cmake
fill lib/cmake/paimonidx/paimonidxConfigVersion.cmake
