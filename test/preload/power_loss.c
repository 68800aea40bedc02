/* Under LD_PRELOAD, each sync leaves in the folder that SYNCED_COPIES names what it has made safe:
 * a file's content as INODE, and a folder's names as lines of "INODE NAME" in INODE.names.
 * test/support/power.h builds from these what a power loss would leave. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* So that a cut often falls within a sync. */
enum { SYNC_US = 5000 };

/* A link to each file keeps its inode's number from being used again. */
static void pin(int folder, const char *name, const char *copies, ino_t inode)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%ju.pin", copies, (uintmax_t)inode);
	if (linkat(folder, name, AT_FDCWD, path, AT_SYMLINK_FOLLOW) != 0)
		return; /* pinned before, or a folder */
}

static void copy_names(int fd, const char *copies, FILE *out)
{
	DIR *folder = fdopendir(openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));

	for (struct dirent *entry; folder && (entry = readdir(folder));) {
		if (entry->d_type != DT_REG)
			continue;
		pin(fd, entry->d_name, copies, entry->d_ino);
		fprintf(out, "%ju %s\n", (uintmax_t)entry->d_ino, entry->d_name);
	}
	if (folder)
		closedir(folder);
}

/* Closing another descriptor of a file would drop SQLite's locks, so its own is used if it can be.
 */
static void copy_content(int fd, const char *copies, ino_t inode, FILE *out)
{
	char path[64], bytes[1 << 16];
	ssize_t length;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	pin(AT_FDCWD, path, copies, inode);

	int from = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY ? open(path, O_RDONLY) : fd;

	for (off_t at = 0; (length = pread(from, bytes, sizeof(bytes), at)) > 0; at += length)
		fwrite(bytes, 1, length, out);
	if (from != fd && from >= 0)
		close(from);
}

int fsync(int fd)
{
	const char *copies = getenv("SYNCED_COPIES");
	char draft[PATH_MAX], path[PATH_MAX];
	struct stat file;

	if (!copies || fstat(fd, &file) != 0)
		return (int)syscall(SYS_fsync, fd);
	snprintf(draft, sizeof(draft), "%s/draft.%d", copies, gettid());
	snprintf(path, sizeof(path), "%s/%ju%s", copies, (uintmax_t)file.st_ino,
		 S_ISDIR(file.st_mode) ? ".names" : "");

	FILE *out = fopen(draft, "we");

	if (!out)
		return -1;
	if (S_ISDIR(file.st_mode))
		copy_names(fd, copies, out);
	else
		copy_content(fd, copies, file.st_ino, out);
	fclose(out);
	usleep(SYNC_US);
	return rename(draft, path);
}

int fdatasync(int fildes)
{
	return fsync(fildes);
}
