// Ambit for C++17: a header-only layer over ambit.h, which documents what each call does.
// SPDX-License-Identifier: MIT OR Apache-2.0
//
// A call that fails throws ambit::Error. Built without exceptions, it returns a false Status or an
// empty value instead, and Stage::take_error gives the first such error.
#ifndef AMBIT_HPP
#define AMBIT_HPP

#include "ambit/world.hpp"

#endif
