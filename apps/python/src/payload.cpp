#include "payload.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

#include <cstring>
#include <string_view>

namespace python {
namespace {

using Memory = orrery::Buffer<std::byte>;

/// Less than this is cheaper to copy twice than to allocate.
constexpr std::size_t least_buffer = 4096;
constexpr int deepest = 24;

enum class Tag : char {
  none,
  no,
  yes,
  integer,
  real,
  text,
  bytes,
  tuple,
  list,
  dict,
  ref,
  array,
  pickle
};

/// Set once, and never released.
struct {
  nb::handle array;
  nb::handle ref;
} types;

/// The bytes of an object that has them in one piece.
class BytesOf {
 public:
  explicit BytesOf(nb::handle object) {
    if (PyObject_GetBuffer(object.ptr(), &view_, PyBUF_SIMPLE) != 0) throw nb::python_error();
  }
  BytesOf(const BytesOf&) = delete;
  BytesOf& operator=(const BytesOf&) = delete;
  ~BytesOf() { PyBuffer_Release(&view_); }

  std::string_view get() const {
    return {static_cast<const char*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

Memory copy_of(const void* data, std::size_t size) {
  Memory copy = orrery::make_buffer<std::byte>(size);
  std::memcpy(copy.data(), data, size);
  return copy;
}

class Packer {
 public:
  Packer(std::string& head, std::vector<Memory>& buffers) : head_(head), buffers_(buffers) {}

  /// False if only a pickle can do it justice, as where two parts are one object.
  bool put_plain(nb::handle value, int depth = 0) {
    PyObject* const object = value.ptr();
    if (object == Py_None) return put_tag(Tag::none);
    if (PyBool_Check(object)) return put_tag(object == Py_True ? Tag::yes : Tag::no);
    if (PyFloat_CheckExact(object)) return put_number(Tag::real, PyFloat_AS_DOUBLE(object));
    if (PyLong_CheckExact(object)) {
      int overflow = 0;
      const std::int64_t number = PyLong_AsLongLongAndOverflow(object, &overflow);
      return overflow == 0 && put_number(Tag::integer, number);
    }
    if (PyUnicode_CheckExact(object)) return put_text(value);
    if (PyBytes_CheckExact(object)) return put_tag(Tag::bytes) && put_bytes(BytesOf(value).get());
    if (value.type().is(types.ref)) {
      return put_tag(Tag::ref) && put_bytes(BytesOf(value.attr("_address")).get());
    }
    if (depth == deepest) return false;
    if (PyTuple_CheckExact(object)) return put_items(Tag::tuple, value, depth);
    if (PyList_CheckExact(object)) return is_new(value) && put_items(Tag::list, value, depth);
    if (PyDict_CheckExact(object)) return put_dict(nb::borrow<nb::dict>(value), depth);
    return value.type().is(types.array) && is_new(value) && put_array(value);
  }

  void put_pickle(nb::handle value) {
    const nb::object pickled = package_function("_pickling", "dumps")(value);
    put_tag(Tag::pickle);
    put_bytes(BytesOf(pickled[0]).get());
    const nb::object blocks = pickled[1];
    put_size(nb::len(blocks));
    for (const nb::handle block : blocks) put_block(BytesOf(block).get());
  }

 private:
  bool is_new(nb::handle value) {
    return Py_REFCNT(value.ptr()) == 1 || seen_.insert(value.ptr()).second;
  }

  bool put_tag(Tag tag) {
    head_ += static_cast<char>(tag);
    return true;
  }

  bool put_number(Tag tag, auto number) {
    put_tag(tag);
    head_.append(reinterpret_cast<const char*>(&number), sizeof number);
    return true;
  }

  /// Seven bits a byte, so that a short message fits in few of the transport's cache lines.
  void put_size(std::size_t size) {
    for (; size >= 128; size >>= 7U) head_ += static_cast<char>(size | 128U);
    head_ += static_cast<char>(size);
  }

  bool put_bytes(std::string_view bytes) {
    put_size(bytes.size());
    head_ += bytes;
    return true;
  }

  void put_block(std::string_view bytes) {
    put_size(bytes.size());
    if (bytes.size() < least_buffer) {
      head_ += bytes;
    } else {
      buffers_.push_back(copy_of(bytes.data(), bytes.size()));
    }
  }

  bool put_text(nb::handle text) {
    Py_ssize_t size = 0;
    const char* const letters = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
    if (letters == nullptr) PyErr_Clear();  // It has a lone surrogate.
    return letters != nullptr && put_tag(Tag::text) &&
           put_bytes({letters, static_cast<std::size_t>(size)});
  }

  bool put_items(Tag tag, nb::handle items, int depth) {
    const Py_ssize_t size = PySequence_Fast_GET_SIZE(items.ptr());
    put_tag(tag);
    put_size(size);
    // Another thread can change a list while an array in it is being copied.
    for (Py_ssize_t i = 0; i < size; ++i) {
      if (PySequence_Fast_GET_SIZE(items.ptr()) != size ||
          !put_plain(PySequence_Fast_GET_ITEM(items.ptr(), i), depth + 1)) {
        return false;
      }
    }
    return true;
  }

  bool put_dict(const nb::dict& entries, int depth) {
    std::size_t left = entries.size();
    if (left != 0 && !is_new(entries)) return false;
    put_tag(Tag::dict);
    put_size(left);
    for (const auto& [key, value] : entries) {
      if (left-- == 0 || !put_plain(key, depth + 1) || !put_plain(value, depth + 1)) return false;
    }
    return left == 0;
  }

  bool put_array(nb::handle given) {
    nb::object array = nb::borrow(given);
    const nb::object type = array.attr("dtype");
    const char kind = *nb::cast<const char*>(type.attr("kind"));
    if (std::string_view("biufc").find(kind) == std::string_view::npos) return false;
    if (!nb::cast<bool>(array.attr("flags").attr("c_contiguous"))) array = array.attr("copy")();
    put_tag(Tag::array);
    put_plain(nb::object(array.attr("shape")));
    put_plain(nb::object(type.attr("str")));
    put_block(BytesOf(array).get());
    return true;
  }

  std::string& head_;
  std::vector<Memory>& buffers_;
  boost::unordered_flat_set<PyObject*> seen_;
};

class Unpacker {
 public:
  Unpacker(std::string_view head, std::span<Memory> buffers) : head_(head), buffers_(buffers) {}

  nb::object take() {
    switch (take_number<Tag>()) {
      case Tag::none:
        return nb::none();
      case Tag::no:
        return nb::bool_(false);
      case Tag::yes:
        return nb::bool_(true);
      case Tag::integer:
        return checked(PyLong_FromLongLong(take_number<std::int64_t>()));
      case Tag::real:
        return checked(PyFloat_FromDouble(take_number<double>()));
      case Tag::text:
        return take_as(PyUnicode_FromStringAndSize, take_size());
      case Tag::bytes:
        return take_as(PyBytes_FromStringAndSize, take_size());
      case Tag::ref:
        return types.ref(take_as(PyBytes_FromStringAndSize, take_size()));
      case Tag::tuple:
        return take_items(PyTuple_New, PyTuple_SetItem);
      case Tag::list:
        return take_items(PyList_New, PyList_SetItem);
      case Tag::dict:
        return take_dict();
      case Tag::array:
        return take_array();
      case Tag::pickle:
        break;
    }
    const nb::object pickled = take_as(PyBytes_FromStringAndSize, take_size());
    nb::list blocks;
    for (std::size_t left = take_size(); left > 0; --left) blocks.append(take_block());
    return package_function("_pickling", "loads")(pickled, blocks);
  }

 private:
  template <class Number>
  Number take_number() {
    Number number{};
    head_.copy(reinterpret_cast<char*>(&number), sizeof number);
    head_.remove_prefix(sizeof number);
    return number;
  }

  std::size_t take_size() {
    std::size_t size = 0;
    for (unsigned shift = 0;; shift += 7) {
      const std::size_t bits = take_number<std::uint8_t>();
      size |= (bits % 128) << shift;
      if (bits < 128) return size;
    }
  }

  nb::object take_as(PyObject* (*make)(const char*, Py_ssize_t), std::size_t size) {
    const std::string_view bytes = head_.substr(0, size);
    nb::object made = checked(make(bytes.data(), static_cast<Py_ssize_t>(bytes.size())));
    head_.remove_prefix(size);
    return made;
  }

  nb::object take_block() {
    const std::size_t size = take_size();
    if (size < least_buffer) return take_as(PyByteArray_FromStringAndSize, size);
    return nb::cast(std::move(buffers_[buffers_taken_++]));
  }

  nb::object take_items(PyObject* (*make)(Py_ssize_t),
                        int (*set)(PyObject*, Py_ssize_t, PyObject*)) {
    const auto size = static_cast<Py_ssize_t>(take_size());
    nb::object items = checked(make(size));
    for (Py_ssize_t i = 0; i < size; ++i) set(items.ptr(), i, take().release().ptr());
    return items;
  }

  nb::object take_dict() {
    nb::dict entries;
    for (std::size_t left = take_size(); left > 0; --left) {
      const nb::object key = take();
      entries[key] = take();
    }
    return entries;
  }

  nb::object take_array() {
    const nb::object shape = take();
    const nb::object type = take();
    return types.array(shape, type, take_block());
  }

  std::string_view head_;
  std::span<Memory> buffers_;
  std::size_t buffers_taken_ = 0;
};

int show_memory(PyObject* self, Py_buffer* view, int flags) {
  Memory& memory = *nb::inst_ptr<Memory>(self);
  return PyBuffer_FillInfo(view, self, memory.data(), static_cast<Py_ssize_t>(memory.size()), 0,
                           flags);
}

}  // namespace

Payload::Payload(nb::handle value) {
  if (Packer(head_, buffers_).put_plain(value)) return;
  head_.clear();
  buffers_.clear();
  Packer(head_, buffers_).put_pickle(value);
}

Payload::Payload(const Payload& other) : head_(other.head_) {
  buffers_.reserve(other.buffers_.size());
  for (const Memory& buffer : other.buffers_) {
    buffers_.push_back(copy_of(buffer.data(), buffer.size()));
  }
}

nb::object Payload::value() && {
  if (head_.empty()) return nb::none();
  return Unpacker(head_, buffers_).take();
}

void bind_payloads(nb::module_& core) {
  static const PyType_Slot slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(show_memory)},
                                      {0, nullptr}};
  const nb::class_<Memory> memory(core, "Memory", nb::type_slots(slots));
  core.def("set_plain_types", [](nb::object array, nb::object ref) {
    types.array = array.release();
    types.ref = ref.release();
  });
}

}  // namespace python
