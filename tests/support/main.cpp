// Forked nodes inherit signal handlers, and a node's crash is the runtime's to report. So Catch2
// must install none.

#if __has_include(<catch2/catch_session.hpp>)

#include <catch2/catch_session.hpp>
#include <catch2/internal/catch_fatal_condition_handler.hpp>

// Version 3 comes compiled, with its handlers. The linker takes these in their place.
Catch::FatalConditionHandler::FatalConditionHandler() = default;
Catch::FatalConditionHandler::~FatalConditionHandler() = default;
void Catch::FatalConditionHandler::engage_platform() {}
void Catch::FatalConditionHandler::disengage_platform() noexcept {}

int main(int argc, char** argv) {
  Catch::Session session;
  // Every rank of an MPI job has to be in the same case.
  session.configData().runOrder = Catch::TestRunOrder::Declared;
  return session.run(argc, argv);
}

#else

#define CATCH_CONFIG_MAIN
#define CATCH_CONFIG_NO_POSIX_SIGNALS
#include <catch2/catch.hpp>

#endif
