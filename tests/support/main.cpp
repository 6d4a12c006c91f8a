#define CATCH_CONFIG_MAIN
// Forked nodes inherit signal handlers, and a node's crash is the runtime's to report.
#define CATCH_CONFIG_NO_POSIX_SIGNALS
#include <catch2/catch.hpp>
