#include <orrery/net/buffer.hpp>

#include <new>

namespace orrery::net {
namespace {

constexpr std::align_val_t alignment{RawBuffer::alignment};

class Heap final : public BufferSource {
 public:
  void release(std::byte* data, std::size_t /*size*/) noexcept override {
    ::operator delete(data, alignment);
  }
};

// Never destroyed, because a buffer may itself be static.
Heap& heap() {
  static Heap* const instance = new Heap;
  return *instance;
}

}  // namespace

RawBuffer::RawBuffer(std::size_t size)
    : RawBuffer(static_cast<std::byte*>(::operator new(size, net::alignment)), size, heap()) {}

}  // namespace orrery::net
