#!/bin/sh
# Installs the C library for `make install`: install.sh LIBRARY SONAME VERSION PREFIX DESTDIR
# The pkg-config and CMake files find the rest by their own place, so the tree can be moved.
set -eu
library=$1 soname=$2 version=$3 root=$5$4
here=$(dirname "$0")
case $soname in
*.dylib)
    # Its install name starts with @rpath, so a program needs to be told where to look. It must keep its global symbols.
    file=${soname%.dylib}.$version.dylib install_name=@rpath/$soname rpath=' -Wl,-rpath,${libdir}' strip=-x
    ;;
*) file=$soname.$version install_name=$soname rpath='' strip=--strip-all ;;
esac

fill() {
    sed -e "s/@VERSION@/$version/" -e "s/@SONAME@/$soname/" -e "s|@INSTALL_NAME@|$install_name|" \
        -e "s/@RPATH@/$rpath/" "$here/${1##*/}.in" >"$root/$1"
    chmod 644 "$root/$1"
}

install -d "$root/include" "$root/lib/pkgconfig" "$root/lib/cmake/paimonidx"
install -m 644 "$here/../include/paimonidx.h" "$root/include"
install -m 755 "$library" "$root/lib/$file"
strip "$strip" "$root/lib/$file"
ln -sf "$file" "$root/lib/$soname"
ln -sf "$soname" "$root/lib/${library##*/}"
fill lib/pkgconfig/paimonidx.pc
fill lib/cmake/paimonidx/paimonidxConfig.cmake
fill lib/cmake/paimonidx/paimonidxConfigVersion.cmake
