/* Lets a test be a call in C or C++. It is included after the program, and the tests follow it.
 * The linker's --wrap=main starts the tests in place of any `main` that the program has.
 */
#pragma GCC system_header
#pragma once
#include <stdio.h>

extern
#ifdef __cplusplus
"C" {
#endif
int __wrap_main(int, char **);
FILE *passcast_open(int, const char *) __asm__("fdopen");
#ifdef __cplusplus
}
#endif

static FILE *passcast_result;

static void passcast_field(const char *name) {
    if (!passcast_result) passcast_result = passcast_open(4, "w");
    fprintf(passcast_result, "%s%c", name, 0);
}

static int passcast_end(int status) {
    fputc(0, passcast_result);
    fflush(passcast_result);
    return status;
}

static void passcast_quote(const char *text, size_t length, char quote) {
    fputc(quote, passcast_result);
    for (; length--; text++) {
        if (*text == quote || *text == '\\') fputc('\\', passcast_result);
        fprintf(passcast_result, (unsigned char) *text < ' ' ? "\\%03o" : "%c", *text);
    }
    fputc(quote, passcast_result);
}

static void passcast_signed(long long value) { fprintf(passcast_result, "%lld", value); }
static void passcast_unsigned(unsigned long long value) { fprintf(passcast_result, "%llu", value); }
static void passcast_real(double value) { fprintf(passcast_result, "%.15g", value); }
static void passcast_char(char value) { passcast_quote(&value, 1, '\''); }
static void passcast_truth(int value) { fputs(value ? "true" : "false", passcast_result); }
static void passcast_text(const char *text) {
    if (text) passcast_quote(text, __builtin_strlen(text), '"');
    else fputs("NULL", passcast_result);
}

#ifndef __cplusplus

#ifndef true
#define true 1
#define false 0
#endif

#define PASSCAST_SHOW(value) _Generic((value), \
    _Bool: passcast_truth, char: passcast_char, char *: passcast_text, \
    const char *: passcast_text, float: passcast_real, double: passcast_real, \
    long double: passcast_real, unsigned long: passcast_unsigned, \
    unsigned long long: passcast_unsigned, default: passcast_signed)(value)
#define PASSCAST_VALUE(...) \
    __auto_type passcast_value = (__VA_ARGS__); \
    passcast_field("value"); PASSCAST_SHOW(passcast_value)
#define PASSCAST_TRY
#define PASSCAST_CATCH

#else

#include <cxxabi.h>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <utility>

/* A struct, so that each overload can call those that come after it. */
struct Passcast {
    template <bool condition> using If = typename std::enable_if<condition>::type;

    static void show(bool value) { passcast_truth(value); }
    static void show(char value) { passcast_char(value); }
    static void show(const char *text) { passcast_text(text); }
    static void show(const std::string &text) { passcast_quote(text.data(), text.size(), '"'); }
    template <class T> static If<std::is_floating_point<T>::value> show(T value) {
        passcast_real(value);
    }
    template <class T> static If<std::is_integral<T>::value> show(T value) {
        value < 0 ? passcast_signed(value) : passcast_unsigned(value);
    }
    template <class A, class B> static void show(const std::pair<A, B> &pair) {
        fputs("{", passcast_result), show(pair.first);
        fputs(", ", passcast_result), show(pair.second), fputs("}", passcast_result);
    }
    template <class T> static auto show(const T &items) -> decltype(void(items.begin())) {
        const char *before = "";
        fputs("{", passcast_result);
        for (const auto &item : items) fputs(before, passcast_result), show(item), before = ", ";
        fputs("}", passcast_result);
    }

    /* Report the exception that is being handled, and the standard classes that it extends. */
    static int raised() {
        const char *mangled = abi::__cxa_current_exception_type()->name();
        std::string names = abi::__cxa_demangle(mangled, 0, 0, 0);
        fputs(names.c_str(), stderr);
        try {
            throw;
        } catch (const std::exception &error) {
            fprintf(stderr, ": %s", error.what());
            if (dynamic_cast<const std::logic_error *>(&error)) names += " logic_error";
            if (dynamic_cast<const std::runtime_error *>(&error)) names += " runtime_error";
            names += " exception";
        } catch (...) {
        }
        passcast_field("raised");
        fputs(names.c_str(), passcast_result);
        return passcast_end(1);
    }
};

#define PASSCAST_VALUE(...) \
    const auto passcast_value = (__VA_ARGS__); \
    passcast_field("value"); Passcast::show(passcast_value)
#define PASSCAST_TRY try
#define PASSCAST_CATCH catch (...) { return Passcast::raised(); }

#endif
