#pragma once

// A loop is vectorised only once all that a rule calls has been inlined. g++'s `flatten` does that
// at any depth, but clang's at one alone, so there the functions between these two ask for it.
// Under a sanitizer that would only take many times as long to compile.
#if defined(__clang__) && defined(__OPTIMIZE__)
#if !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)
#define ORRERY_BEGIN_INLINED \
  _Pragma("clang attribute push(__attribute__((always_inline)), apply_to = function)")
#define ORRERY_END_INLINED _Pragma("clang attribute pop")
#endif
#endif

#ifndef ORRERY_BEGIN_INLINED
#define ORRERY_BEGIN_INLINED
#define ORRERY_END_INLINED
#endif
