// What the headers refer to before `main`, and for saved Refs, of which the fuzzers have none. It
// spares them the whole runtime.

#include <orrery/array.hpp>
#include <orrery/keyed.hpp>

#include <cstdlib>

namespace orrery::detail {

HandlerId register_handler(const Handler& /*handler*/) { return 0; }
void receive_keyed(void* /*object*/, const Envelope& /*envelope*/) { std::abort(); }
void ArrayHandle::check_index(Index /*index*/) const { std::abort(); }
int Placement::ask_function(Index /*index*/) const { std::abort(); }

}  // namespace orrery::detail
