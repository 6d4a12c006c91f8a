// The two yardsticks with no library under them: TCP on loopback, and bare cache lines.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <string_view>
#include <system_error>

#include "drill.hpp"

namespace bench::transport {
namespace {

template <std::integral T>
T checked(T result) {
  if (result < 0) throw std::system_error(errno, std::system_category());
  return result;
}

/// The two ends of a new connection.
std::array<int, 2> connect_on_loopback() {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int listener = checked(socket(AF_INET, SOCK_STREAM, 0));
  checked(bind(listener, generic, size));
  checked(listen(listener, 1));
  checked(getsockname(listener, generic, &size));
  const int client = checked(socket(AF_INET, SOCK_STREAM, 0));
  checked(connect(client, generic, size));
  const std::array ends{client, checked(accept(listener, nullptr, nullptr))};
  close(listener);
  const int on = 1;
  for (const int end : ends) checked(setsockopt(end, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on));
  return ends;
}

/// Spins on its socket, which is faster than sleeping on it.
class TcpLink {
 public:
  TcpLink(int socket, const Order& order)
      : socket_(socket), order_(order), out_(order), in_(order) {}

  void send(Word number) {
    compose(order_, number, out_.words());
    for (auto rest = std::as_bytes(out_.words()); !rest.empty();) {
      rest = rest.subspan(checked(::send(socket_, rest.data(), rest.size(), 0)));
    }
  }

  void receive(Word number) {
    for (auto rest = std::as_writable_bytes(in_.words()); !rest.empty();) {
      const ssize_t size = recv(socket_, rest.data(), rest.size(), MSG_DONTWAIT);
      if (size >= 0 || errno != EAGAIN) rest = rest.subspan(checked(size));
    }
    check(order_, number, in_.words());
  }

 private:
  int socket_;
  Order order_;
  Memory out_;
  Memory in_;
};

/// A ping-pong of one word through stamped lines, with no flow control, sleep or dispatch.
class FloorLink {
 public:
  FloorLink()
      : lines_(static_cast<Line*>(mmap(nullptr, 2 * length * sizeof(Line), PROT_READ | PROT_WRITE,
                                       MAP_SHARED | MAP_ANONYMOUS, -1, 0))) {}

  void take_side(int rank) { rank_ = rank; }

  void send(Word number) {
    Line& line = lines_[rank_ * length + ++sent_ % length];
    line.word = number;
    line.stamp.store(sent_, std::memory_order_release);
  }

  void receive(Word number) {
    const Line& line = lines_[(1 - rank_) * length + ++received_ % length];
    while (line.stamp.load(std::memory_order_acquire) != received_) {
#ifdef __x86_64__
      __builtin_ia32_pause();
#endif
    }
    check({}, number, {&line.word, 1});
  }

 private:
  struct alignas(64) Line {
    std::atomic<Word> stamp;
    Word word;
  };
  static constexpr Word length = 1024;

  Line* lines_;
  Word rank_ = 0;
  Word sent_ = 0;
  Word received_ = 0;
};

}  // namespace
}  // namespace bench::transport

int main(int argc, char** argv) {
  using namespace bench::transport;
  if (argc != 3) return 2;
  const bool over_tcp = argv[1] == std::string_view("tcp");
  const std::array ends = over_tcp ? connect_on_loopback() : std::array<int, 2>{};
  FloorLink floor;

  const int rank = checked(fork()) == 0 ? 1 : 0;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  bind_to_core(rank);
  floor.take_side(rank);
  serve(argv[2], rank, [&](const Order& order) {
    if (!over_tcp) return drill(floor, rank, order);
    TcpLink link(ends[rank], order);
    return drill(link, rank, order);
  });
  if (rank == 0) wait(nullptr);
}
