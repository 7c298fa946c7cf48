// An accelerator with no device: all that it has is host memory which it calls pinned.
// torch pins through whichever accelerator is registered, so its own constructors and is_pinned then do the real work.
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/Allocator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/core/impl/alloc_cpu.h>

#include <cstdint>
#include <map>
#include <mutex>

namespace {

// The address ranges that are handed out. As with CUDA, any address inside one counts as pinned.
class Ranges {
 public:
  void add(const void* start, size_t bytes) {
    std::scoped_lock held(guard_);
    end_by_start_[address(start)] = address(start) + bytes;
  }

  void remove(const void* start) {
    std::scoped_lock held(guard_);
    end_by_start_.erase(address(start));
  }

  bool contain(const void* pointer) {
    std::scoped_lock held(guard_);
    auto following = end_by_start_.upper_bound(address(pointer));
    return following != end_by_start_.begin() && address(pointer) < std::prev(following)->second;
  }

 private:
  static uintptr_t address(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

  std::mutex guard_;
  std::map<uintptr_t, uintptr_t> end_by_start_;
};

// Never destroyed, since a tensor may be freed while the process ends.
Ranges& pinned = *new Ranges;

class HostMemory final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    void* start = c10::alloc_cpu(bytes);
    pinned.add(start, bytes);
    return c10::DataPtr(start, start, &unpin_and_free, c10::DeviceType::CPU);
  }

  void copy_data(void* target, const void* source, size_t bytes) const override {
    default_copy_data(target, source, bytes);
  }

 private:
  static void unpin_and_free(void* start) {
    pinned.remove(start);
    c10::free_cpu(start);
  }
};

class StandIn final : public at::PrivateUse1HooksInterface {
 public:
  c10::Allocator* getPinnedMemoryAllocator() const override { return memory_; }
  bool isPinnedPtr(const void* pointer) const override { return pinned.contain(pointer); }
  bool hasPrimaryContext(c10::DeviceIndex) const override { return false; }
  bool isAvailable() const override { return true; }
  bool isBuilt() const override { return true; }

 private:
  c10::Allocator* memory_ = new HostMemory;
};

}  // namespace

extern "C" void bc_suite_register_stand_in() {
  constexpr auto kind = c10::DeviceType::PrivateUse1;
  at::RegisterPrivateUse1HooksInterface(new StandIn);
  c10::impl::DeviceGuardImplRegistrar guard(kind, new c10::impl::NoOpDeviceGuardImpl<kind>);
}
