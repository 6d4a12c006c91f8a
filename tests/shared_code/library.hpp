#pragma once

using Function = int (*)(int);

/// A function that the program has no symbol for.
Function squaring();
