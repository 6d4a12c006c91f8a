#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

namespace orrery::net {

/// Where a buffer's memory goes back to.
class BufferSource {
 public:
  virtual ~BufferSource() = default;
  /// May be called from any thread, and after the network has ended.
  virtual void release(std::byte* data, std::size_t size) noexcept = 0;
};

/// Stands for a buffer on its way between two nodes of a host.
struct BufferTicket {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// Owns bytes that are aligned to a cache line.
class RawBuffer {
 public:
  static constexpr std::size_t alignment = 64;

  RawBuffer() = default;
  /// Uninitialised memory from the heap. `Endpoint::allocate` gives memory that travels faster.
  explicit RawBuffer(std::size_t size);
  RawBuffer(std::byte* data, std::size_t size, BufferSource& source)
      : data_(data), size_(size), source_(&source) {}
  RawBuffer(RawBuffer&& other) noexcept { swap(other); }
  RawBuffer& operator=(RawBuffer&& other) noexcept {
    RawBuffer(std::move(other)).swap(*this);
    return *this;
  }
  ~RawBuffer() {
    if (source_ != nullptr) source_->release(data_, size_);
  }

  std::byte* data() const { return data_; }
  std::size_t size() const { return size_; }
  const BufferSource* source() const { return source_; }

  /// Forgets the memory without giving it back.
  std::byte* detach() {
    size_ = 0;
    source_ = nullptr;
    return std::exchange(data_, nullptr);
  }

 private:
  void swap(RawBuffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(source_, other.source_);
  }

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  BufferSource* source_ = nullptr;
};

/// What a `Buffer` can hold.
template <class T>
concept BufferElement = std::is_trivially_copyable_v<T> && alignof(T) <= RawBuffer::alignment;

/// A move-only array that passes between the nodes of a host without being copied.
template <BufferElement T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(RawBuffer bytes) : bytes_(std::move(bytes)) {}

  T* data() { return reinterpret_cast<T*>(bytes_.data()); }
  const T* data() const { return reinterpret_cast<const T*>(bytes_.data()); }
  std::size_t size() const { return bytes_.size() / sizeof(T); }
  bool empty() const { return size() == 0; }

  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }
  T* begin() { return data(); }
  T* end() { return data() + size(); }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }

  RawBuffer& raw() { return bytes_; }
  const RawBuffer& raw() const { return bytes_; }

 private:
  RawBuffer bytes_;
};

}  // namespace orrery::net
