#include "cli/diderotc/object.h"

#include <elf.h>
#include <gnu/lib-names.h>
#include <string.h>

#if defined(__x86_64__)
enum { MACHINE = EM_X86_64, POINTER = R_X86_64_64, DISTANCE = R_X86_64_PC32, OWN_POINTER = R_X86_64_RELATIVE };
#else
enum { MACHINE = EM_AARCH64, POINTER = R_AARCH64_ABS64, DISTANCE = R_AARCH64_PREL32, OWN_POINTER = R_AARCH64_RELATIVE };
#endif

enum { ALIGNMENT = 16, LARGEST_PAGE = 1 << 16, POINTER_BYTES = 8 };

/* The sections of a relocatable file. A shared object has two others in place of the last. */
enum { NO_SECTION, CODE, DATA, SYMBOLS, NAMES, POINTERS, SECTION_NAMES, CODE_RELOCATIONS, STACK_NOTE, SECTION_COUNT };
enum { HASH = CODE_RELOCATIONS, DYNAMIC = STACK_NOTE };

#define APPEND(text, ...) text_append(text, (const char *)&(__VA_ARGS__), sizeof(__VA_ARGS__))

static void append_zeros(Text *text, size_t count)
{
    while (count-- > 0)
        text_append(text, "", 1);
}

static size_t align(Text *text)
{
    append_zeros(text, -text->length % ALIGNMENT);
    return text->length;
}

/* A table of strings starts with the empty one. */
static uint32_t add_name(Text *names, const char *name)
{
    append_zeros(names, names->length == 0);
    const size_t offset = names->length;
    text_append(names, name, strlen(name) + 1);
    return (uint32_t)offset;
}

/* ---- Building ---- */

static size_t symbol_count(const Object *object) { return object->symbols.length / sizeof(Elf64_Sym); }
static size_t pointer_count(const Object *object) { return object->pointers.length / sizeof(Elf64_Rela); }

static void add_symbol(Object *object, const char *name, unsigned type, uint16_t section, size_t offset, size_t size)
{
    const Elf64_Sym symbol = {
        add_name(&object->names, name), ELF64_ST_INFO(STB_GLOBAL, type), STV_DEFAULT, section, offset, size};
    APPEND(&object->symbols, symbol);
}

static void add_pointer(Object *object, size_t symbol, size_t offset)
{
    const Elf64_Rela pointer = {pointer_count(object) * POINTER_BYTES, ELF64_R_INFO(symbol, POINTER), (int64_t)offset};
    APPEND(&object->pointers, pointer);
}

void object_define_function(Object *object, const char *name, const void *code, size_t size)
{
    add_symbol(object, name, STT_FUNC, CODE, align(&object->code), size);
    text_append(&object->code, code, size);
}

void object_point_to_import(Object *object, const char *import)
{
    add_symbol(object, import, STT_NOTYPE, SHN_UNDEF, 0, 0);
    add_pointer(object, symbol_count(object), 0);
}

void object_point_to_bytes(Object *object, const char *name, const void *bytes, size_t size)
{
    if (name)
        add_symbol(object, name, STT_OBJECT, DATA, pointer_count(object) * POINTER_BYTES, POINTER_BYTES);
    add_pointer(object, 0, object->code.length);
    text_append(&object->code, bytes, size);
}

const char *object_find_duplicate(const Object *object)
{
    const char *names = text_string(&object->names);
    for (const char *name = names + 1; name < names + object->names.length; name += strlen(name) + 1)
        if (memmem(names, (size_t)(name - names), name - 1, strlen(name) + 2))
            return name;
    return NULL;
}

void object_free(Object *object)
{
    text_free(&object->code);
    text_free(&object->names);
    text_free(&object->symbols);
    text_free(&object->pointers);
}

/* ---- Writing ---- */

typedef struct {
    const Object *object;
    Text *file;
    Text section_names;
    Elf64_Shdr sections[SECTION_COUNT];
    bool is_shared;
} Output;

/* What is appended to the file until end_section is the section's content. In a shared object, all that
 * follows the code is mapped one page on, where it can be writable. */
static void begin_section(Output *out, int index, const char *name, Elf64_Shdr header)
{
    header.sh_name = add_name(&out->section_names, name);
    header.sh_offset = align(out->file);
    header.sh_addralign = header.sh_type == SHT_STRTAB ? 1 : POINTER_BYTES;
    if (out->is_shared && index != SECTION_NAMES) {
        header.sh_flags |= SHF_ALLOC;
        header.sh_addr = header.sh_offset + (index == CODE ? 0 : LARGEST_PAGE);
    }
    out->sections[index] = header;
}

static void end_section(Output *out, int index)
{
    out->sections[index].sh_size = out->file->length - out->sections[index].sh_offset;
}

static void put_section(Output *out, int index, const char *name, Elf64_Shdr header, const void *bytes, size_t size)
{
    begin_section(out, index, name, header);
    text_append(out->file, bytes, size);
    end_section(out, index);
}

static void put_code(Output *out)
{
    put_section(out, CODE, ".text", (Elf64_Shdr){.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR},
                out->object->code.bytes, out->object->code.length);
}

static void put_data(Output *out)
{
    begin_section(out, DATA, ".data", (Elf64_Shdr){.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC | SHF_WRITE});
    append_zeros(out->file, pointer_count(out->object) * POINTER_BYTES);
    end_section(out, DATA);
}

/* Relocations in a relocatable file refer to sections through local symbols, which are numbered as the sections are. */
static uint32_t local_count(const Output *out) { return out->is_shared ? 0 : DATA; }

static void put_symbols(Output *out)
{
    begin_section(out, SYMBOLS, out->is_shared ? ".dynsym" : ".symtab",
                  (Elf64_Shdr){.sh_type = out->is_shared ? SHT_DYNSYM : SHT_SYMTAB,
                               .sh_link = NAMES,
                               .sh_info = 1 + local_count(out),
                               .sh_entsize = sizeof(Elf64_Sym)});
    append_zeros(out->file, sizeof(Elf64_Sym));
    for (uint32_t section = 1; section <= local_count(out); section++)
        APPEND(out->file, (Elf64_Sym){.st_info = ELF64_ST_INFO(STB_LOCAL, STT_SECTION), .st_shndx = (uint16_t)section});
    for (size_t i = 0; i < symbol_count(out->object); i++) {
        Elf64_Sym symbol = ((const Elf64_Sym *)out->object->symbols.bytes)[i];
        symbol.st_value += out->sections[symbol.st_shndx].sh_addr;
        APPEND(out->file, symbol);
    }
    end_section(out, SYMBOLS);
}

static Elf64_Shdr relocations_header(const Output *out, uint32_t section)
{
    return (Elf64_Shdr){.sh_type = SHT_RELA,
                        .sh_link = SYMBOLS,
                        .sh_info = out->is_shared ? 0 : section,
                        .sh_entsize = sizeof(Elf64_Rela)};
}

static void put_pointers(Output *out)
{
    begin_section(out, POINTERS, out->is_shared ? ".rela.dyn" : ".rela.data", relocations_header(out, DATA));
    for (size_t i = 0; i < pointer_count(out->object); i++) {
        Elf64_Rela pointer = ((const Elf64_Rela *)out->object->pointers.bytes)[i];
        const size_t symbol = ELF64_R_SYM(pointer.r_info);
        pointer.r_offset += out->sections[DATA].sh_addr;
        if (symbol) {
            pointer.r_info = ELF64_R_INFO(symbol + local_count(out), POINTER);
        } else {
            pointer.r_info = out->is_shared ? ELF64_R_INFO(0, OWN_POINTER) : ELF64_R_INFO(CODE, POINTER);
            pointer.r_addend += (int64_t)out->sections[CODE].sh_addr;
        }
        APPEND(out->file, pointer);
    }
    end_section(out, POINTERS);
}

/* Leaves room for the headers. */
static Output begin_file(const Object *object, Text *file, size_t segment_count)
{
    file->failed = object->code.failed || object->names.failed || object->symbols.failed || object->pointers.failed;
    append_zeros(file, sizeof(Elf64_Ehdr) + (segment_count * sizeof(Elf64_Phdr)));
    return (Output){.object = object, .file = file, .is_shared = segment_count > 0};
}

static void end_file(Output *out, const Elf64_Phdr *segments, size_t segment_count)
{
    begin_section(out, SECTION_NAMES, ".shstrtab", (Elf64_Shdr){.sh_type = SHT_STRTAB});
    text_append(out->file, out->section_names.bytes, out->section_names.length);
    end_section(out, SECTION_NAMES);
    const Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = out->is_shared ? ET_DYN : ET_REL,
        .e_machine = MACHINE,
        .e_version = EV_CURRENT,
        .e_phoff = segments ? sizeof header : 0,
        .e_shoff = align(out->file),
        .e_ehsize = sizeof header,
        .e_phentsize = segments ? sizeof *segments : 0,
        .e_phnum = (uint16_t)segment_count,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = SECTION_COUNT,
        .e_shstrndx = SECTION_NAMES,
    };
    APPEND(out->file, out->sections);
    out->file->failed |= out->section_names.failed;
    text_free(&out->section_names);
    if (out->file->failed)
        return;
    memcpy(out->file->bytes, &header, sizeof header);
    if (segments)
        memcpy(out->file->bytes + sizeof header, segments, segment_count * sizeof *segments);
}

void object_write_relocatable(const Object *object, Text *file)
{
    Output out = begin_file(object, file, 0);
    put_code(&out);
    put_data(&out);
    put_symbols(&out);
    put_section(&out, NAMES, ".strtab", (Elf64_Shdr){.sh_type = SHT_STRTAB}, object->names.bytes, object->names.length);
    put_pointers(&out);
    const Elf64_Rela to_table = {object->table_word, ELF64_R_INFO(DATA, DISTANCE), 0};
    put_section(&out, CODE_RELOCATIONS, ".rela.text", relocations_header(&out, CODE), &to_table, sizeof to_table);
    /* Without this, the linker would give the host an executable stack. */
    put_section(&out, STACK_NOTE, ".note.GNU-stack", (Elf64_Shdr){.sh_type = SHT_PROGBITS}, NULL, 0);
    end_file(&out, NULL, 0);
}

/* One bucket, whose chain runs through all symbols from the last. */
static void put_hash(Output *out)
{
    const uint32_t last = (uint32_t)symbol_count(out->object);
    begin_section(out, HASH, ".hash", (Elf64_Shdr){.sh_type = SHT_HASH, .sh_link = SYMBOLS, .sh_entsize = 4});
    APPEND(out->file, (uint32_t[]){1, last + 1, last, STN_UNDEF});
    for (uint32_t previous = 0; previous < last; previous++)
        APPEND(out->file, previous);
    end_section(out, HASH);
}

enum { DYNAMIC_COUNT = 10 };

static void fill_dynamic(const Output *out)
{
    const Elf64_Shdr *sections = out->sections;
    const Elf64_Dyn entries[DYNAMIC_COUNT] = {
        {DT_NEEDED, {out->object->names.length}}, {DT_HASH, {sections[HASH].sh_addr}},
        {DT_SYMTAB, {sections[SYMBOLS].sh_addr}}, {DT_SYMENT, {sizeof(Elf64_Sym)}},
        {DT_STRTAB, {sections[NAMES].sh_addr}},   {DT_STRSZ, {sections[NAMES].sh_size}},
        {DT_RELA, {sections[POINTERS].sh_addr}},  {DT_RELASZ, {sections[POINTERS].sh_size}},
        {DT_RELAENT, {sizeof(Elf64_Rela)}},       {DT_NULL, {0}},
    };
    memcpy(out->file->bytes + sections[DYNAMIC].sh_offset, entries, sizeof entries);
}

static Elf64_Phdr segment(uint32_t type, uint32_t flags, const Elf64_Shdr *first, const Elf64_Shdr *last)
{
    const size_t size = last->sh_offset + last->sh_size - first->sh_offset;
    return (Elf64_Phdr){type,
                        flags,
                        first->sh_offset,
                        first->sh_addr,
                        first->sh_addr,
                        size,
                        size,
                        type == PT_LOAD ? LARGEST_PAGE : POINTER_BYTES};
}

void object_write_shared(const Object *object, Text *file)
{
    enum { SEGMENT_COUNT = 4 };
    Output out = begin_file(object, file, SEGMENT_COUNT);
    const Elf64_Shdr *sections = out.sections;
    put_code(&out);
    put_data(&out);
    put_section(
        &out, DYNAMIC, ".dynamic",
        (Elf64_Shdr){.sh_type = SHT_DYNAMIC, .sh_flags = SHF_WRITE, .sh_link = NAMES, .sh_entsize = sizeof(Elf64_Dyn)},
        (Elf64_Dyn[DYNAMIC_COUNT]){0}, DYNAMIC_COUNT * sizeof(Elf64_Dyn));
    put_symbols(&out);
    put_hash(&out);
    put_section(&out, NAMES, ".dynstr", (Elf64_Shdr){.sh_type = SHT_STRTAB}, object->names.bytes, object->names.length);
    text_append(file, LIBC_SO, sizeof LIBC_SO);
    end_section(&out, NAMES);
    put_pointers(&out);
    if (!file->failed) {
        fill_dynamic(&out);
        const int32_t to_table = (int32_t)(sections[DATA].sh_addr - sections[CODE].sh_addr - object->table_word);
        memcpy(file->bytes + sections[CODE].sh_offset + object->table_word, &to_table, sizeof to_table);
    }
    const Elf64_Phdr segments[SEGMENT_COUNT] = {
        segment(PT_LOAD, PF_R | PF_X, &sections[NO_SECTION], &sections[CODE]),
        segment(PT_LOAD, PF_R | PF_W, &sections[DATA], &sections[POINTERS]),
        segment(PT_DYNAMIC, PF_R | PF_W, &sections[DYNAMIC], &sections[DYNAMIC]),
        {.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W},
    };
    end_file(&out, segments, SEGMENT_COUNT);
}
