#include "library.hpp"

Function squaring() {
  return [](int number) { return number * number; };
}
